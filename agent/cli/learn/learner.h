/* agent/cli/learn/learner.h: the state of one learning, shared by its steps.
 *
 * Each step adds rules for the needs that the policy so far does not meet, and the real compiler
 * says which those are. */
#pragma once
#include "agent/cli/learn/learnt.h"
#include "agent/cli/learn/needs.h"
#include "agent/cli/learn/places.h"
#include "agent/cli/study.h"

#define LEARNER_WARNING "WARNING: "

struct learner {
    struct arena *arena;
    const struct policy *start; /* what -p named, or the empty policy */
    struct needs *needs;
    struct caller caller;
    struct compile_site site;
    struct places places;
    struct learnt learnt;
    struct policy policy; /* these two are `learnt` as of the last learner_compile() */
    struct compiled_policy compiled;
};

/* Loads a text that is in no file, and that may extend the files of `start`. */
int learner_load(struct arena *arena, const struct caller *caller, const struct policy *start,
                 const char *text, struct policy *out, struct error *err);

int learner_compile(struct learner *learner, struct error *err);

/* What the policy so far says of a need. The label is NULL if no rule could name it. */
struct explanation learner_judge(struct arena *scratch, const struct learner *learner,
                                 const struct need *need);

/* Whether a grant would help: it is denied, and by no rule that somebody meant. */
bool learner_is_open(const struct learner *learner, const struct need *need);

/* The rule for a path. */
const char *learner_rule(const struct learner *learner, const char *path);

/* Whether the command made, changed or removed that name. */
bool learner_has_changed(const struct learner *learner, const char *path);

bool learner_exists(const struct learner *learner, const char *path);

/* The steps. */
void programs_infer(struct learner *learner);
const char *programs_name(const struct learner *learner, const struct need *need);
void programs_name_command(struct learner *learner); /* an empty list would admit any command */
void fitting_add_presets(struct learner *learner);
void paths_grant(struct learner *learner, enum learnt_key key);
void destinations_grant(struct learner *learner);
void destinations_grant_lookups(struct learner *learner); /* those that led to no connection */
void remarks_add(struct learner *learner);
