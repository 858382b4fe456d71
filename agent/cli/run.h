/* agent/cli/run.h: run one command in a fresh sandbox, as `run` and `policy learn` do. */
#pragma once

struct arena;
struct caller;
struct needs;
struct options;
struct policy;

/* Prints its own errors, and returns the exit status. `needs` is NULL, or gets every event. */
int run_command(struct arena *arena, const struct options *options, const struct caller *caller,
                const struct policy *policy, struct needs *needs);
