/* policy/mounts.c: where a file really lies, beneath the mounts that show it. */
#include "policy/mounts.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "policy/resolve.h"

enum { MAX_LIST = 64 << 20, DECIMAL = 10, OCTAL = 8, ESCAPE_DIGITS = 3 };

/* The kernel writes a blank or a backslash in a mount's path as three octal digits. */
static char *unescape(struct arena *arena, const char *field)
{
    char *text = arena_alloc(arena, strlen(field) + 1);

    for (char *end = text; *field; end++) {
        const bool is_escape = field[0] == '\\' && strlen(field) > ESCAPE_DIGITS;

        *end =
            (char)(is_escape ? strtol(arena_strndup(arena, field + 1, ESCAPE_DIGITS), NULL, OCTAL)
                             : *field);
        field += is_escape ? 1 + ESCAPE_DIGITS : 1;
    }
    return text;
}

/* A line starts with the mount's id, its parent's, major:minor, what it shows, and where. */
struct mounts mounts_read(struct arena *arena, int root_fd, int process_fd)
{
    struct mounts mounts = { .root_fd = root_fd };
    char *rest = NULL;

    file_read(arena, process_fd, "mountinfo", MAX_LIST, &rest, NULL);
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *id = strsep(&line, " "), *parent = strsep(&line, " ");
        const char *major = strsep(&line, ":"), *minor = strsep(&line, " ");
        const char *shown = strsep(&line, " "), *point = strsep(&line, " ");

        if (parent && major && minor && shown && point)
            ARENA_APPEND(arena, mounts.items, mounts.count,
                         (struct mounts_entry){ strtoull(id, NULL, DECIMAL),
                                                strtoul(major, NULL, DECIMAL),
                                                strtoul(minor, NULL, DECIMAL),
                                                unescape(arena, shown), unescape(arena, point) });
    }
    return mounts;
}

struct mounts mounts_of_site(struct arena *arena, const struct compile_site *site)
{
    SCOPED(scope_close)
    const int fd = site->mounts ? -1 : openat(site->root_fd, "proc/self", O_PATH | O_CLOEXEC);

    return site->mounts ? *site->mounts : mounts_read(arena, site->root_fd, fd);
}

/* `path`, which is within `from`, at the same place within `to`. */
static const char *transplant(struct arena *arena, const char *path, const char *from,
                              const char *to)
{
    const char *beneath = path + strlen(from);

    return *beneath ? path_join(arena, to, beneath + (*beneath == '/')) : to;
}

const struct mounts_entry *mounts_locate(struct arena *arena, const struct mounts *mounts,
                                         const char *path, const char **out_inner)
{
    struct statx st;

    if (statx(mounts->root_fd, resolve_existing(arena, mounts->root_fd, path) + 1,
              AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, STATX_MNT_ID, &st) < 0)
        return NULL;
    for (const struct mounts_entry *mount = mounts->items; mount < mounts->items + mounts->count;
         mount++) {
        if (mount->id == st.stx_mnt_id && path_is_within(path, mount->point)) {
            *out_inner = transplant(arena, path, mount->point, mount->shown);
            return mount;
        }
    }
    return NULL;
}

struct policy_words mounts_showing(struct arena *arena, const struct mounts *home, const char *path,
                                   const struct mounts *mounts, bool with_parts)
{
    const char *inner = NULL, *alias_inner = NULL;
    const struct mounts_entry *own = mounts_locate(arena, home, path, &inner);
    struct policy_words aliases = { 0 };

    for (const struct mounts_entry *other = mounts->items;
         own && other < mounts->items + mounts->count; other++) {
        const bool is_part = !path_is_within(inner, other->shown);

        if (other == own || other->major != own->major || other->minor != own->minor ||
            (is_part && !(with_parts && path_is_within(other->shown, inner))))
            continue;

        const char *alias =
            is_part ? other->point : transplant(arena, inner, other->shown, other->point);

        /* Unless a later mount covers it. */
        if (mounts_locate(arena, mounts, alias, &alias_inner) == other)
            ARENA_APPEND(arena, aliases.items, aliases.count, alias);
    }
    return aliases;
}
