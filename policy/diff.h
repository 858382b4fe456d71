/* policy/diff.h: what one compiled policy opens and closes, beside another. */
#pragma once
#include "policy/explain.h"

/* Compile both for the same place, with site.assumes_present and no site.policy_files. */
struct diff_side {
    const struct policy *policy;
    const struct compile_site *site;
    const struct compiled_policy *compiled;
};

enum diff_area {
    DIFF_SETTINGS,
    DIFF_FILES,
    DIFF_NETWORK,
    DIFF_ENVIRONMENT,
    DIFF_REQUESTS, /* tools and rules */
    DIFF_AUDIT,
    DIFF_AREAS,
};

/* All that one pair of rules makes different, by one example. */
struct diff_change {
    enum diff_area area;
    const char *what;    /* operations, such as "read, write"; or a key, such as "mode" */
    const char *example; /* or NULL */
    const char *remark;  /* or NULL */
    /* A bit for each explain_op that policy_explain() allows for `example` under the looser policy
     * and denies under the stricter. */
    unsigned ops;
    bool is_uncertain; /* the files alone cannot say whether it opens anything */
    /* What decides it in each. `rule` is NULL where there is no position, and `written` may then be
     * a value. */
    struct compile_label stricter, looser;
};

struct diff_changes {
    struct diff_change *items;
    size_t count;
};

struct diff {
    struct diff_changes opened, closed; /* by area, and within one the broadest first */
};

/* Fails with -E2BIG if comparing the two would pass a limit. */
int policy_diff(struct arena *arena, const struct diff_side *old, const struct diff_side *new,
                struct diff *out, struct error *err);
