/* agent/cli/target.h: what `attach` and `detach` are aimed at. */
#pragma once
#include "sandbox/target.pb-c.h"

struct arena;
struct error;
struct options;

/* Fails unless the options name exactly one container, unit or cgroup. */
int target_check(const struct options *options, struct error *err);

int target_find(struct arena *arena, const struct options *options, Target **out,
                struct error *err);

/* Such as "container web", as the user named it. */
const char *target_title(struct arena *arena, const struct options *options);
