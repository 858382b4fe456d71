/* policy/mounts.h: where a file really lies, beneath the mounts that show it. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "policy/compile.h"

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

/* `process_fd` is the /proc directory of a process with that root. Empty if that cannot be read. */
struct mounts mounts_read(struct arena *arena, int root_fd, int process_fd);
struct mounts mounts_of_site(struct arena *arena, const struct compile_site *site);

/* The mount that holds a real path, which need not exist, and the path within its file system. NULL
 * if that cannot be told. */
const struct mounts_entry *mounts_locate(struct arena *arena, const struct mounts *mounts,
                                         const char *path, const char **out_inner);

/* The other paths at which `mounts` show what `home` has at a real path; `with_parts`, also those
 * at which they show something beneath it. The two may be of different namespaces. */
struct policy_words mounts_showing(struct arena *arena, const struct mounts *home, const char *path,
                                   const struct mounts *mounts, bool with_parts);
