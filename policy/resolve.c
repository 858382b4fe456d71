/* policy/resolve.c: find real paths in a root that need not be ours. */
#include "policy/resolve.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <paths.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "policy/environment.h"

enum { MAX_LINKS = 40 };

static const char *relative(const char *path)
{
    return path[1] ? path + 1 : ".";
}

/* Returns the link's target; or NULL, having noted any problem. What is kept goes in `arena`. */
static const char *follow(struct arena *arena, int root_fd, struct resolution *found)
{
    char target[PATH_MAX];

    if (found->problem || path_is_within(found->path, RESOLVE_PROC_SELF))
        return NULL;

    const ssize_t length = readlinkat(root_fd, relative(found->path), target, sizeof(target));

    if (length < 0 || found->link_count == MAX_LINKS) {
        found->problem = length >= 0 ? ELOOP : errno == EINVAL ? 0 : errno;
        return NULL;
    }

    const struct compile_link link = { arena_strdup(arena, found->path),
                                       arena_strndup(arena, target, (size_t)length) };

    ARENA_APPEND(arena, found->links, found->link_count, link);
    return link.target;
}

struct resolution resolve_path(struct arena *arena, int root_fd, const char *path, bool follow_last)
{
    /* For the path's ancestors, which together are many times its length. */
    SCOPED(arena_release) struct arena scratch = { 0 };
    struct resolution found = { .path = "/" };

    for (const char *rest = path; *(rest += strspn(rest, "/"));) {
        const char *name = arena_strndup(&scratch, rest, strcspn(rest, "/"));
        const char *directory = found.path;

        rest += strlen(name);
        if (strcmp(name, "..") == 0) {
            found.path = path_parent(&scratch, directory);
        } else if (strcmp(name, ".") != 0) {
            found.path = path_join(&scratch, directory, name);
            if (strcmp(found.path, "/proc/thread-self") == 0)
                found.path = RESOLVE_PROC_SELF;

            const char *target = follow_last || *rest ? follow(arena, root_fd, &found) : NULL;

            if (target) {
                found.path = target[0] == '/' ? "/" : directory;
                rest = arena_printf(&scratch, "%s%s", target, rest);
            }
        }
    }
    found.path = arena_strdup(arena, found.path);
    return found;
}

const char *resolve_key(struct arena *arena, const char *path)
{
    return path_is_within(path, RESOLVE_PROC_SELF)
               ? arena_printf(arena, "/proc/2%s", path + strlen(RESOLVE_PROC_SELF))
               : path;
}

int resolve_stat(int root_fd, const char *path, struct stat *out)
{
    return fstatat(root_fd, relative(path), out, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) < 0 ? -errno
                                                                                            : 0;
}

char *resolve_read(struct arena *arena, int root_fd, const char *path, size_t limit)
{
    const char *real = resolve_path(arena, root_fd, path, true).path;
    char *text = NULL;
    struct stat st;

    if (resolve_stat(root_fd, real, &st) < 0 || !S_ISREG(st.st_mode))
        return NULL;

    SCOPED(scope_close)
    const int fd =
        openat(root_fd, relative(real), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    return fd < 0 || file_read_fd(arena, fd, limit, &text, NULL) < 0 ? NULL : text;
}

const char *resolve_existing(struct arena *arena, int root_fd, const char *path)
{
    struct stat st;

    while (path[1] && resolve_stat(root_fd, path, &st) < 0)
        path = path_parent(arena, path);
    return path;
}

struct policy_words resolve_search_path(struct arena *arena, const struct policy_words *environment,
                                        const char *directory)
{
    char *rest = arena_strdup(arena, environment_get(environment, "PATH") ?: _PATH_DEFPATH);
    struct policy_words directories = { 0 };

    for (const char *entry; (entry = strsep(&rest, ":"));)
        ARENA_APPEND(arena, directories.items, directories.count,
                     path_join(arena, directory, entry));
    return directories;
}

bool resolve_is_program(int root_fd, const char *path)
{
    struct stat st;

    return resolve_stat(root_fd, path, &st) == 0 && S_ISREG(st.st_mode) &&
           (st.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH));
}

const char *resolve_command(struct arena *arena, int root_fd,
                            const struct policy_words *environment, const char *directory,
                            const char *command)
{
    if (strchr(command, '/'))
        return path_join(arena, directory, command);

    const struct policy_words search = resolve_search_path(arena, environment, directory);

    for (size_t i = 0; i < search.count; i++) {
        const char *path = path_join(arena, search.items[i], command);

        if (resolve_is_program(root_fd, resolve_path(arena, root_fd, path, true).path))
            return path;
    }
    return NULL;
}
