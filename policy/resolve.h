/* policy/resolve.h: find real paths in a root that need not be ours. */
#pragma once
#include <sys/stat.h>

#include "policy/compile.h"

/* Where a lookup has no meaning outside the sandbox, and so ends. */
#define RESOLVE_PROC_SELF "/proc/self"

struct resolution {
    const char *path; /* real as far as it could be looked up; the rest is as given */
    int problem;      /* 0, or the errno that ended the lookup */
    struct compile_link *links;
    size_t link_count;
};

/* `path` is absolute, and so are links' targets from `root_fd`. */
struct resolution resolve_path(struct arena *arena, int root_fd, const char *path,
                               bool follow_last);

/* What to ask the table about a real path: /proc/self stands for the sandbox's command. */
const char *resolve_key(struct arena *arena, const char *path);

/* lstat() of a real path. Returns 0 or -errno. */
int resolve_stat(int root_fd, const char *path, struct stat *out);

/* The text of a regular file, by a path that may have links; NULL if it is anything else, such as a
 * FIFO, or is larger than `limit`. */
char *resolve_read(struct arena *arena, int root_fd, const char *path, size_t limit);

/* The path itself or its nearest ancestor that lstat() accepts. */
const char *resolve_existing(struct arena *arena, int root_fd, const char *path);

/* The directories of the sandbox's PATH, made absolute from `directory`. */
struct policy_words resolve_search_path(struct arena *arena, const struct policy_words *environment,
                                        const char *directory);

/* Whether a shell that looked at this real path would run it. */
bool resolve_is_program(int root_fd, const char *path);

/* What running `command` would run, with links left in; NULL if it is not on the PATH. */
const char *resolve_command(struct arena *arena, int root_fd,
                            const struct policy_words *environment, const char *directory,
                            const char *command);
