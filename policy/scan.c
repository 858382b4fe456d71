/* policy/scan.c: walk a tree for the files at which a table's verdict changes. */
#include "policy/scan.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/arena.h"
#include "base/path.h"
#include "base/scope.h"
#include "policy/resolve.h"

static const uint32_t compared =
    TABLE_BIT(TABLE_READ) | TABLE_BIT(TABLE_WRITE) | TABLE_BIT(TABLE_EXEC) | TABLE_BIT(TABLE_MAP);

struct visit {
    const char *path;
    uint32_t state; /* after the path */
    unsigned depth_left, depth;
};

static bool is_skipped(const struct scan *scan, const char *path)
{
    for (size_t i = 0; i < scan->skipped.count; i++)
        if (strcmp(path, scan->skipped.items[i]) == 0)
            return true;
    return path_is_within(path, "/proc");
}

/* A match in it can be reached by name, if it can be passed through. So can one that an earlier run
 * hid from this scan, by closing a directory that the next can open up again. */
static void note_if_closed(struct scan *scan, const char *path)
{
    struct stat st;

    if (resolve_stat(scan->root_fd, path, &st) == 0 && S_ISDIR(st.st_mode) &&
        (st.st_uid == geteuid() || faccessat(scan->root_fd, path + 1, X_OK, AT_EACCESS) == 0))
        ARENA_APPEND(scan->arena, scan->closed.items, scan->closed.count, path);
}

static DIR *open_directory(struct scan *scan, int parent_fd, const char *name, const char *path)
{
    SCOPED(scope_close)
    const int fd = openat(parent_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    /* Going through "." asks for the right to search as well as to list. */
    const int readable = fd < 0 ? -1 : openat(fd, ".", O_RDONLY | O_CLOEXEC);

    if (readable >= 0)
        return memory_or_abort(fdopendir(readable));
    if (errno == EACCES)
        note_if_closed(scan, path);
    else if (errno != ENOENT && errno != ENOTDIR)
        scan->hit_limit = true;
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than SCAN_MAX_DEPTH */
static void visit_directory(struct scan *scan, int parent_fd, const char *name, struct visit visit)
{
    const uint32_t rights = table_verdict_at(scan->table, visit.state).rights & compared;
    const uint32_t inside =
        visit.path[1] ? table_advance(scan->table, visit.state, "/") : visit.state;

    if ((table_verdict_at(scan->table, inside).rights & TABLE_FINAL) ||
        is_skipped(scan, visit.path))
        return;
    if (visit.depth == SCAN_MAX_DEPTH || strlen(visit.path) + NAME_MAX >= PATH_MAX - 1) {
        scan->hit_limit = true;
        return;
    }

    SCOPED(scope_closedir) DIR *dir = open_directory(scan, parent_fd, name, visit.path);

    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        if (++scan->entries > SCAN_MAX_ENTRIES || scan->finds.count >= SCAN_MAX_FINDS) {
            scan->hit_limit = true;
            return;
        }

        const uint32_t state = table_advance(scan->table, inside, entry->d_name);
        const bool differs = (table_verdict_at(scan->table, state).rights & compared) != rights;
        const bool descends =
            visit.depth_left > 1 && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN);
        const char *path =
            differs || descends ? path_join(scan->arena, visit.path, entry->d_name) : NULL;

        if (differs)
            ARENA_APPEND(scan->arena, scan->finds.items, scan->finds.count, path);
        if (descends)
            visit_directory(scan, dirfd(dir), entry->d_name,
                            (struct visit){ path, state, visit.depth_left - 1, visit.depth + 1 });
    }
}

void scan_tree(struct scan *scan, const char *tree, unsigned depth)
{
    visit_directory(
        scan, scan->root_fd, tree[1] ? tree + 1 : ".",
        (struct visit){ tree, table_advance(scan->table, TABLE_START, tree), depth, 0 });
}

unsigned scan_depth(const char *rest)
{
    unsigned depth = 1;

    if (strncmp(rest, "**/", 3) == 0 || strstr(rest, "/**/"))
        return UINT_MAX;
    for (; *rest; rest++)
        depth += *rest == '/';
    return depth;
}
