/* agent/cli/learn/learn.h: turn what a command needed into a short policy. */
#pragma once
#include "agent/cli/learn/learnt.h"

struct needs;
struct study;

/* `study` is open, and its `policy` is the one to start from. If that has a name, `start_name` is
 * how `extends` reaches it from anywhere, and it is the first entry of the result's. */
int learn_policy(struct arena *arena, const struct study *study, const char *start_name,
                 struct needs *needs, struct learnt *out, struct error *err);

/* The policy to run a command under in audit mode, so that every need has an event. */
int learn_seed(struct arena *arena, const struct study *study, const char *start_name,
               struct policy *out, struct error *err);
