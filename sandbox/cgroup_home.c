/* sandbox/cgroup_home.c: the cgroups beneath which an installation makes its sandboxes' own. */
#include "sandbox/cgroup_home.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <mntent.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "sandbox/record.h"

enum { MAX_FILE = 1 << 20, DIRECTORY_MODE = 0755 };

#define OWN_LEAF "picketd"

const char *cgroup_controller_name(enum cgroup_controller controller)
{
    static const char *const names[CGROUP_CONTROLLERS] = { "cpu", "memory", "pids" };

    return names[controller];
}

const char *cgroup_tree(struct arena *arena, const char *controller)
{
    SCOPED(scope_fclose) FILE *mounts = fopen("/proc/self/mounts", "re");

    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
        if (controller ? strcmp(mount->mnt_type, "cgroup") == 0 && hasmntopt(mount, controller)
                       : strcmp(mount->mnt_type, "cgroup2") == 0)
            return arena_strdup(arena, mount->mnt_dir);
    return NULL;
}

/* A line is "id:controllers:path". The path starts with "/.." if it is outside our namespace. */
const char *cgroup_of_process(struct arena *arena, int pid, const char *controller)
{
    const char *tree = cgroup_tree(arena, controller);
    const char *wanted = arena_printf(arena, ",%s,", controller ?: "");
    char *rest = NULL;

    if (!tree || file_read(arena, AT_FDCWD, arena_printf(arena, "/proc/%d/cgroup", pid), MAX_FILE,
                           &rest, NULL) < 0)
        return NULL;
    for (char *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");

        const char *controllers = strsep(&line, ":");

        if (line && strstr(arena_printf(arena, ",%s,", controllers), wanted))
            return path_is_within(line, "/..") ? NULL
                   : line[1]                   ? path_join(arena, tree, line + 1)
                                               : tree;
    }
    return NULL;
}

/* Lets the cgroup's children use the controllers of the mask. Returns those for which it could. */
static unsigned hand_down(struct arena *arena, const char *cgroup, unsigned wanted)
{
    unsigned enabled = 0;

    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLERS; i++)
        if ((wanted & (1U << i)) &&
            file_put(AT_FDCWD, path_join(arena, cgroup, "cgroup.subtree_control"),
                     arena_printf(arena, "+%s", cgroup_controller_name(i))) == 0)
            enabled |= 1U << i;
    return enabled;
}

/* Whether controllers can be handed down at all: not by a cgroup that has processes, the root
 * aside. Trying would not do, since for cpu and pids it succeeds, and turns the cgroup into a
 * threaded one. */
static bool is_vacant(struct arena *arena, const char *cgroup)
{
    char *members = NULL;

    if (access(path_join(arena, cgroup, "cgroup.type"), F_OK) < 0)
        return true;
    if (file_read(arena, AT_FDCWD, path_join(arena, cgroup, "cgroup.procs"), MAX_FILE, &members,
                  NULL) < 0)
        return false;
    if (strcmp(members, arena_printf(arena, "%d\n", getpid())) != 0)
        return members[0] == '\0';

    /* systemd could not start the next picketd in a cgroup that hands controllers down. */
    if (fnmatch("*.service", cgroup, 0) == 0)
        return false;

    /* It is ours alone, as in a container: step down into a leaf. */
    const char *leaf = path_join(arena, cgroup, OWN_LEAF);

    mkdir(leaf, DIRECTORY_MODE);
    return file_put(AT_FDCWD, path_join(arena, leaf, "cgroup.procs"), "0") == 0;
}

/* Our own cgroup if it can hand down the controllers; else the nearest above it that can, as when
 * we share a login session's. Failing that our own, with none. */
static const char *find_parent(struct arena *arena, const char *tree, const char *own,
                               unsigned *wanted)
{
    const char *best = own;
    unsigned most = 0;

    for (const char *cgroup = own; *wanted != most; cgroup = path_parent(arena, cgroup)) {
        const unsigned enabled = is_vacant(arena, cgroup) ? hand_down(arena, cgroup, *wanted) : 0;

        if (__builtin_popcount(enabled) > __builtin_popcount(most)) {
            best = cgroup;
            most = enabled;
        }
        if (strcmp(cgroup, tree) == 0)
            break;
    }
    *wanted = most;
    return best;
}

int cgroup_home_create(struct arena *arena, const char *name, CgroupHome **out, struct error *err)
{
    CgroupHome *home = RECORD_NEW(arena, CgroupHome, cgroup_home);
    const char *tree = cgroup_tree(arena, NULL), *own = cgroup_of_process(arena, getpid(), NULL);
    const char *own_v1[CGROUP_CONTROLLERS];
    unsigned on_v2 = 0;

    if (!own)
        return error_set(err, ENOENT,
                         "no cgroup v2 file system is mounted; mount one, or boot with "
                         "systemd.unified_cgroup_hierarchy=1");
    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLERS; i++) {
        own_v1[i] = cgroup_of_process(arena, getpid(), cgroup_controller_name(i));
        on_v2 |= own_v1[i] ? 0 : 1U << i;
    }
    home->version = RECORD_VERSION;
    home->unified = path_join(arena, find_parent(arena, tree, own, &on_v2), name);
    if (mkdir(home->unified, DIRECTORY_MODE) < 0)
        return error_set(err, errno, "cannot make the cgroup %s: %m", home->unified);
    on_v2 = hand_down(arena, home->unified, on_v2);
    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLERS; i++) {
        char *path = own_v1[i] ? path_join(arena, own_v1[i], name) : home->unified;
        const bool works =
            own_v1[i] ? mkdir(path, DIRECTORY_MODE) == 0 || errno == EEXIST : on_v2 & (1U << i);

        ARENA_APPEND(arena, home->controllers, home->n_controllers,
                     works ? path : arena_strdup(arena, ""));
    }
    *out = home;
    return 0;
}

bool cgroup_home_is_v1(const CgroupHome *home, enum cgroup_controller controller)
{
    return home->controllers[controller][0] &&
           strcmp(home->controllers[controller], home->unified) != 0;
}

void cgroup_home_remove(const CgroupHome *home)
{
    for (size_t i = 0; i < home->n_controllers; i++)
        rmdir(home->controllers[i]);
    rmdir(home->unified);
}
