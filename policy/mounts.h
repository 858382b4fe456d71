/* policy/mounts.h: where a file really lies, beneath the mounts that show it. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "policy/policy.h"

struct mounts_entry {
    uint64_t id;
    unsigned major, minor; /* of the file system, which is not always what stat() says */
    const char *shown;     /* the directory of that file system that the mount shows */
    const char *point;
};

struct mounts {
    int root_fd;
    struct mounts_entry *items;
    size_t count;
};

/* Empty if the root has no /proc. */
struct mounts mounts_read(struct arena *arena, int root_fd);

/* The mount that holds a real path, which need not exist, and the path within its file system. NULL
 * if that cannot be told. */
const struct mounts_entry *mounts_locate(struct arena *arena, const struct mounts *mounts,
                                         const char *path, const char **out_inner);

/* The other paths at which bind mounts show the same directory. */
struct policy_words mounts_aliases(struct arena *arena, const struct mounts *mounts,
                                   const char *path);
