/* policy/compile/draft.h: a policy on its way to being compiled. Private to the compiler's
 * files. */
#pragma once
#include "policy/compile.h"
#include "policy/mounts.h"
#include "policy/resolve.h"

/* One spelling of a rule's pattern, with its literal prefix looked up. */
struct draft_path {
    struct resolution found;
    const char *rest; /* the pattern after the prefix; "" if there is no wildcard */
};

struct draft_paths {
    struct draft_path *items;
    size_t count;
};

/* A rule that gives access, before it is known whether its links may be followed. */
struct draft_grant {
    enum rule_kind kind;
    uint32_t label;
    struct draft_path path;
    bool is_dropped;
};

struct draft {
    struct arena *arena;
    const struct policy *policy;
    const struct compile_site *site;
    struct compiled_policy *out;

    /* Only in a host policy's draft. */
    struct draft *bound; /* the sandbox's own */
    uint32_t layer;

    struct rule_layer *host_layers; /* only in the sandbox's own: one for each host policy */

    struct draft_grant *grants;
    size_t grant_count;
    struct table writable; /* these two are filled when first needed */
    struct mounts mounts;
};

/* A label for a rule that the policy states, and one for a rule that is built in. */
uint32_t draft_label(struct draft *draft, const struct policy_origin *origin, const char *key,
                     const char *written);
uint32_t draft_builtin_label(struct draft *draft, const char *reason);

struct rule *draft_add_rule(struct draft *draft, enum rule_kind kind, const char *pattern,
                            uint32_t label);
void draft_add_literal(struct draft *draft, enum rule_kind kind, const char *path, uint32_t label);

/* Adds the rule for `rest` beneath the real path `prefix`. */
void draft_add_beneath(struct draft *draft, enum rule_kind kind, const char *prefix,
                       const char *rest, uint32_t label, uint32_t entry);

/* Adds a rule that takes rights away where the path leads, and locks the links on the way. */
void draft_add_restriction(struct draft *draft, enum rule_kind kind, const struct draft_path *path,
                           uint32_t label, uint32_t entry);

/* Keeps the sandbox from pointing a rule's links elsewhere for the next run. */
void draft_lock_links(struct draft *draft, const struct resolution *found, uint32_t label);

void draft_note(struct draft *draft, uint32_t label, bool is_warning, const char *fmt, ...)
    __attribute__((format(printf, 4, 5)));

/* Each spelling of an absolute pattern. */
struct draft_paths draft_look_up(struct draft *draft, const char *pattern);

/* Builds the table of the rules so far, or blames the rule that makes it too large. */
int draft_build(struct draft *draft, struct error *err);

/* The steps, in the order that they run. */
void grants_collect(struct draft *draft);
void programs_add(struct draft *draft);
int sockets_add(struct draft *draft, struct error *err);
void grants_settle(struct draft *draft);
int private_add(struct draft *draft, struct error *err);
int live_add(struct draft *draft, struct error *err);
void guards_add(struct draft *draft);
void addresses_add(struct draft *draft);
int hosts_add(struct draft *draft, struct error *err);
int watch_add(struct draft *draft, struct error *err);
void notes_add(struct draft *draft);

/* Forgets each proposed grant of a tool's preset that is missing, or that would tie with the
 * user's own read_write. */
void optional_prune(struct draft *draft);

void guards_add_blocked(struct draft *draft);

/* The layer that an audited one is built with. */
struct rule_layer firm_layer(struct draft *draft);

/* A guess at whether the layer is too large as it is, which spares a try that would fail. */
bool coarse_is_called_for(const struct rule_layer *layer);

/* The layer so far, with one label for all of the policy's grants of a kind; and the note that says
 * so. */
struct rule_layer coarse_layer(struct draft *draft);
void coarse_note(struct draft *draft);

/* Whether a real path lies where the host's name services keep their sockets. */
bool private_is_name_service(const char *path);

void grants_propose(struct draft *draft, enum rule_kind kind, const char *pattern, uint32_t label);

/* Whether the policy's grants let the sandbox change this real path of the host's. */
bool grants_is_writable(struct draft *draft, const char *path);

/* The first of the path's links that the sandbox could have made, or NULL. For a host policy, that
 * its user could have. */
const struct compile_link *grants_planted_link(struct draft *draft, const struct resolution *found);
