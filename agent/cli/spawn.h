/* agent/cli/spawn.h: start a supervisor on demand. */
#pragma once

struct error;
struct layout;

/* Needs root. Returns once that picketd listens, or has found that another holds the lock. */
int spawn_supervisor(const struct layout *layout, struct error *err);
