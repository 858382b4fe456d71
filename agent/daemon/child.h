/* agent/daemon/child.h: a process of the supervisor's own, which does a job without privilege. */
#pragma once
#include "protocol/channel.h"

/* Its end of the channel. */
enum { CHILD_FD = 3 };

struct child {
    struct channel channel; /* does not block */
    int pidfd;
};

#define CHILD_NONE ((struct child){ .channel = { .fd = -1 }, .pidfd = -1 })

/* Runs a fresh program, so that it has nothing of other users' in its memory. `flag` may be NULL.
 */
int child_spawn(struct child *child, const char *program, const char *flag, struct error *err);

/* Kills it, if there is one. */
void child_end(struct child *child);
