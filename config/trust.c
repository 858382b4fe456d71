/* config/trust.c: make sure that only root can change a file. */
#include "config/trust.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"

enum { MAX_LINKS = 40 };

/* The hook of a rootless container sees root's files, and / among them, as nobody's. It could gain
 * nothing by a false configuration, since its user need not run the hook at all. */
static bool may_be_root(uid_t owner)
{
    struct stat top;

    return owner == 0 || owner == geteuid() || (stat("/", &top) == 0 && owner == top.st_uid);
}

static int check_step(const char *path, const struct stat *st, struct error *err)
{
    /* In a sticky directory, others can touch only what they own, and the next step sees that. */
    const bool is_shared = (st->st_mode & (S_IWGRP | S_IWOTH)) && !S_ISLNK(st->st_mode) &&
                           !(S_ISDIR(st->st_mode) && (st->st_mode & S_ISVTX));
    const char *or_move = S_ISDIR(st->st_mode) ? ", or keep the file elsewhere" : "";

    if (!may_be_root(st->st_uid))
        return error_set(err, EPERM,
                         "%s belongs to user %u, who could change what Picket enforces; run "
                         "`chown %sroot %s`%s",
                         path, st->st_uid, S_ISLNK(st->st_mode) ? "-h " : "", path, or_move);
    if (is_shared)
        return error_set(err, EPERM,
                         "users other than root can write to %s, and so change what Picket "
                         "enforces; run `chmod go-w %s`%s",
                         path, path, or_move);
    return 0;
}

/* Not realpath(), which would hide the directories that a chain of links passes through. */
int trust_check(const char *path, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    char *rest = arena_strdup(&arena, path);
    const char *at = "/";
    struct stat st = { 0 };
    unsigned links = 0;

    for (const char *name; (name = strsep(&rest, "/"));) {
        const char *next = strcmp(name, "..") == 0             ? path_parent(&arena, at)
                           : name[0] && strcmp(name, ".") != 0 ? path_join(&arena, at, name)
                                                               : at;
        char target[PATH_MAX] = "";

        if (lstat(next, &st) < 0 ||
            (S_ISLNK(st.st_mode) && readlink(next, target, sizeof(target) - 1) < 0))
            return error_set(err, errno, "cannot read %.1000s: %m; check the path", path);
        if (check_step(next, &st, err) < 0)
            return error_result(err);
        if (!S_ISLNK(st.st_mode)) {
            at = next;
            continue;
        }
        if (++links > MAX_LINKS)
            return error_set(err, ELOOP, "%.1000s is a loop of links; check the path", path);
        at = target[0] == '/' ? "/" : at;
        rest = rest ? arena_printf(&arena, "%s/%s", target, rest) : arena_strdup(&arena, target);
    }
    if (!S_ISREG(st.st_mode))
        return error_set(err, EINVAL, "%.1000s is not a regular file; name one", path);
    return 0;
}
