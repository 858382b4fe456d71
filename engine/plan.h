/* engine/plan.h: turn a compiled policy into a launch plan. It needs no privilege, and looks at
 * files as the calling user. */
#pragma once
#include "policy/compile.h"
#include "sandbox/plan.pb-c.h"

struct plan_request {
    const struct policy *policy;
    const struct compiled_policy *compiled;
    const struct compile_site *site;
    const char *sandbox_id;
    bool landlock;
    int caller_root_fd;      /* these two say where the user's git configuration is */
    const char *caller_home; /* NULL if it is the sandbox's */
};

/* Fills in all but the command and the timeout. `*out_scan_fell_short` says that the search for a
 * restriction's matches hit its limit. */
Plan *plan_build(struct arena *arena, const struct plan_request *request,
                 bool *out_scan_fell_short);
