/* sandbox/spawn.h: start a program, at a cost that does not grow with our memory or descriptors. */
#pragma once
#include <stdint.h>

enum { SPAWN_FDS = 4 };

struct spawn {
    int image_fd;
    const char *name;    /* its only argument; it has no environment */
    int fds[SPAWN_FDS];  /* what become its 0 to 3. It gets no others */
    uint64_t namespaces; /* CLONE_NEW flags */
    int cgroup_fd;       /* of v2; or -1 */
    /* Optional. It runs in the child while that shares our memory and descriptors, so it must leave
     * both as they were. Returns -1 with errno to give up. */
    int (*enter)(const void *context);
    const void *context;
};

/* Takes the descriptors just above 3, for spawn_start(). Call it before anything else is opened.
 * They end at 8: a pod's picketd inherits 9 (packaging/image/picket-node). */
void spawn_reserve(void);

/* Returns the pid once the program has been executed, and gives a pidfd; or returns -errno. */
int spawn_start(const struct spawn *spawn, int *out_pidfd);
