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

/* Runs a fresh program, so that it has nothing of other users' in its memory. It does nothing if
 * the child is running. */
int child_spawn(struct child *child, int image_fd, struct error *err);

/* Sends the child its job, having started it if need be, or again if it has gone. */
int child_ask(struct child *child, int image_fd, const ProtobufCMessage *job, const int *fds,
              size_t fd_count, struct error *err);

/* Kills it, if there is one. */
void child_end(struct child *child);
