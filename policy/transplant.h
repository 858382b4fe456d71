/* policy/transplant.h: make the rules that name the workspace by the host's path hold in a
 * container, which has it at another. */
#pragma once
#include "policy/policy.h"

struct transplant {
    const struct policy *host_policy; /* the same files, read as for a local sandbox */
    int host_root_fd;
    const char *host_workspace, *workspace;
};

void transplant_rules(struct arena *arena, const struct transplant *how, struct policy *policy);

/* Where the container has what a real path of the host's is; NULL if it lies outside the workspace.
 */
const char *transplant_path(struct arena *arena, const struct transplant *how, const char *path);
