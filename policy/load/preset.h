/* policy/load/preset.h: the policy files that are built into the program. */
#pragma once
#include "policy/policy.h"

#define PRESET_PREFIX "preset:"
#define PRESET_BASE PRESET_PREFIX "base"
#define PRESET_CONTAINER PRESET_PREFIX "container"
#define PRESET_COUNT 2

/* `name` includes the prefix, and is the result's path too. The message has no position. */
int preset_find(struct arena *arena, const char *name, struct policy_source *out,
                struct error *err);
