/* agent/cli/advice.h: what to change in a policy so that a denied action is allowed. */
#pragma once
#include <stdbool.h>

struct arena;
struct audit_event;

/* What the policy in force is like. */
struct advice_context {
    const char *home; /* or NULL */
    const char *workspace;
    bool has_default_workspace; /* which adding a `filesystem` section would drop */
    bool has_exec_allow;
};

/* At least one is set. */
struct advice {
    const char *line; /* YAML to add, safe for a terminal; NULL if no added line can allow it */
    const char *note; /* what else to change, or why nothing helps */
};

struct advice advice_for(struct arena *arena, const struct advice_context *context,
                         const struct audit_event *denial);
