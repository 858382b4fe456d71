/* agent/cli/wrapper.h: `picket hook runtime`, which stands in for runc, since Docker has no other
 * way to add a hook. */
#pragma once

struct arena;
struct error;

/* `words` are our options, "--" and runc's arguments, and end with NULL. `picket` is this program's
 * path. Returns only on failure, which it has also written to runc's log. */
int wrapper_become_runtime(struct arena *arena, const char *picket, const char **words,
                           struct error *err);
