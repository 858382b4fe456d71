/* sandbox/cgroup_foreign.c: find the cgroups that someone else made. */
#include "sandbox/cgroup_foreign.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "sandbox/record.h"

enum { MAX_FILE = 64 << 20, DECIMAL = 10 };

/* A name that a person chose can be anything, such as part of "system.slice". */
enum { UNIQUE_ID_LENGTH = 32 };

int cgroup_of_container(struct arena *arena, int pid, const char *id, const char **out,
                        struct error *err)
{
    const char *tree = cgroup_tree(arena, NULL), *own = cgroup_of_process(arena, pid, NULL);
    const char *found = NULL;

    if (!own)
        return error_set(err, ESRCH, "its first process, %d, is gone or is not on this host", pid);
    for (const char *each = own; id[0] && strcmp(each, tree) != 0; each = path_parent(arena, each))
        if (strstr(basename(each), id) && (!found || strlen(id) >= UNIQUE_ID_LENGTH))
            found = each;
    if (!found)
        return error_set(err, ENOTSUP,
                         "it has no cgroup v2 of its own, and shares %s; use runc 1.1 or later, or "
                         "crun, with cgroups turned on",
                         own);
    *out = found;
    return 0;
}

static bool is_cgroup(const char *path)
{
    struct statfs found;

    return path && statfs(path, &found) == 0 && found.f_type == CGROUP2_SUPER_MAGIC;
}

int cgroup_find(struct arena *arena, const char *text, const char **out, struct error *err)
{
    const char *tree = cgroup_tree(arena, NULL);
    const char *path =
        text[0] == '/' && is_cgroup(text) ? text : arena_printf(arena, "%s/%s/", tree, text);
    SCOPED(scope_free) char *real = realpath(arena_printf(arena, "%s/", path), NULL);

    if (!is_cgroup(real) || !path_is_within(real, tree))
        return error_set(err, ENOENT,
                         "%s is no cgroup of the v2 tree at %s; give its directory, or its path as "
                         "the 0:: line of /proc/PID/cgroup has it",
                         text, tree);
    *out = arena_strdup(arena, real);
    return 0;
}

static const char *v1_parent(struct arena *arena, const char *name, int pid, const char *controller)
{
    const char *each = pid ? cgroup_of_process(arena, pid, controller) : NULL;

    while (each && each[1] && strcmp(basename(each), name) != 0)
        each = path_parent(arena, each);
    return each && each[1] ? path_parent(arena, each) : "";
}

CgroupHome *cgroup_home_above(struct arena *arena, const char *directory, int pid)
{
    CgroupHome *home = RECORD_NEW(arena, CgroupHome, cgroup_home);

    home->version = RECORD_VERSION;
    home->unified = path_parent(arena, directory);
    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLERS; i++) {
        const char *name = cgroup_controller_name(i);
        const bool on_v2 = access(arena_printf(arena, "%s/%s.max", directory, name), F_OK) == 0;

        ARENA_APPEND(arena, home->controllers, home->n_controllers,
                     on_v2 ? home->unified
                           : (char *)v1_parent(arena, basename(directory), pid, name));
    }
    return home;
}

struct cgroup_members cgroup_members(struct arena *arena, const char *directory)
{
    struct cgroup_members members = { 0 };
    const char **queue = NULL;
    size_t queued = 0;

    ARENA_APPEND(arena, queue, queued, directory);
    for (size_t i = 0; i < queued; i++) {
        SCOPED(scope_closedir) DIR *dir = opendir(queue[i]);
        const char *parent = queue[i];
        char *rest = NULL;

        if (dir)
            file_read(arena, dirfd(dir), "cgroup.procs", MAX_FILE, &rest, NULL);
        for (const char *line; (line = strsep(&rest, "\n")) && line[0];)
            ARENA_APPEND(arena, members.pids, members.count, (int)strtol(line, NULL, DECIMAL));
        for (const struct dirent *entry; dir && (entry = readdir(dir));)
            if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
                strcmp(entry->d_name, "..") != 0)
                ARENA_APPEND(arena, queue, queued, path_join(arena, parent, entry->d_name));
    }
    return members;
}
