/* policy/environment.h: which variables come into a sandbox. Lists hold NAME=VALUE. */
#pragma once
#include "policy/policy.h"

/* The value, or NULL. */
const char *environment_get(const struct policy_words *environment, const char *name);

/* Adds the variable, or replaces it. The list must have grown by ARENA_APPEND. */
void environment_put(struct arena *arena, struct policy_words *environment, const char *name,
                     const char *value);

/* Copies HOME and PATH, which are what a rule's meaning depends on unless it names a variable. */
void environment_copy_places(struct arena *arena, struct policy_words *to,
                             const struct policy_words *from);

void environment_remove(struct policy_words *environment, const char *name);

/* Whether environment.deny matches the name, in the policy or a host policy that binds it. */
bool environment_denies(const struct policy *policy, const char *name);

/* The host policy that keeps the caller's variable out, or NULL. */
const struct policy *environment_withholder(const struct policy *policy, const char *name);

/* Whether environment.pass matches the name, and no host policy withholds it. */
bool environment_passes(const struct policy *policy, const char *name);

/* The names, with wildcards, that come in unless they are denied. */
struct policy_words environment_usual(void);

/* The usual variables and the passed ones of `caller`, then the set ones; less the denied. What
 * a host policy sets comes last, and wins. */
struct policy_words environment_filter(struct arena *arena, const struct policy *policy,
                                       const struct policy_words *caller);
