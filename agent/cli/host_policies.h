/* agent/cli/host_policies.h: find the host policies that would bind a sandbox started now. */
#pragma once
#include "sandbox/config.pb-c.h"

struct arena;
struct error;

/* A running picketd's; else those that the next would read. Only `host_policies` and `awaited` are
 * sure to be set. */
int host_policies_find(struct arena *arena, const HostConfig **out, struct error *err);
