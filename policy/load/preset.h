/* policy/load/preset.h: the policy files that are built into the program. */
#pragma once
#include "policy/policy.h"

#define PRESET_PREFIX "preset:"
#define PRESET_BASE PRESET_PREFIX "base"
#define PRESET_CONTAINER PRESET_PREFIX "container"
#define PRESET_SECRETS PRESET_PREFIX "secrets"
#define PRESET_COUNT 14

struct preset {
    const char *name; /* with the prefix */
    const char *text;
};

/* `index` is below PRESET_COUNT. The last two are PRESET_CONTAINER and PRESET_BASE; any of the
 * others can be extended together on a host. */
const struct preset *preset_at(size_t index);

/* Its `description`: one line. */
const char *preset_description(struct arena *arena, const char *text);

/* `name` includes the prefix, and is the result's path too. The message has no position. */
int preset_find(struct arena *arena, const char *name, struct policy_source *out,
                struct error *err);
