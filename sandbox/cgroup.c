/* sandbox/cgroup.c: one sandbox's cgroups. */
#include "sandbox/cgroup.h"

#include <fcntl.h>
#include <ftw.h>
#include <linux/sched.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "sandbox/cgroup_limit.h"

enum { MAX_FILE = 1 << 16, DIRECTORY_MODE = 0755, WALK_FDS = 16 };

static int open_child(const char *parent, const char *name, bool create)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *path = path_join(&arena, parent, name);

    return create && mkdir(path, DIRECTORY_MODE) < 0 && errno != EEXIST
               ? -1
               : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int open_unified(const CgroupHome *home, const char *name, bool create, struct cgroup *out,
                        struct error *err)
{
    struct stat st;

    *out = CGROUP_NONE;
    out->home = home;
    out->name = name;
    out->fd = open_child(home->unified, name, create);
    if (out->fd < 0 || fstat(out->fd, &st) < 0)
        return error_set(err, errno, "cannot %s the cgroup %s/%s: %m", create ? "make" : "open",
                         home->unified, name);
    out->id = st.st_ino;
    return 0;
}

int cgroup_create(const CgroupHome *home, const char *name, const Resources *resources,
                  struct cgroup *out, struct error *err)
{
    if (open_unified(home, name, true, out, err) < 0)
        return error_result(err);
    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLERS; i++) {
        if (cgroup_limit_of(resources, i) == 0 || !cgroup_home_is_v1(home, i))
            continue;
        out->v1_fds[i] = open_child(home->controllers[i], name, true);
        if (out->v1_fds[i] < 0)
            return error_set(err, errno, "cannot make the cgroup %s/%s: %m", home->controllers[i],
                             name);
    }
    return 0;
}

int cgroup_open(const CgroupHome *home, const char *name, struct cgroup *out, struct error *err)
{
    const int result = open_unified(home, name, false, out, err);

    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLERS; i++)
        if (cgroup_home_is_v1(home, i) &&
            (out->v1_fds[i] = open_child(home->controllers[i], name, false)) < 0 &&
            error_is_shortage(errno))
            return error_set(err, errno, "cannot open the cgroup %s/%s: %m", home->controllers[i],
                             name);
    return result;
}

int cgroup_fork(const struct cgroup *cgroup, struct error *err)
{
    struct clone_args args = { .flags = CLONE_INTO_CGROUP,
                               .exit_signal = SIGCHLD,
                               .cgroup = (uint64_t)cgroup->fd };
    const long pid = syscall(SYS_clone3, &args, sizeof(args));

    if (pid < 0)
        return error_set(err, errno, "cannot start a process in its cgroup: %m");
    return (int)pid;
}

/* A thread that moves itself is spared the RCU grace period that cgroup.procs waits for. */
int cgroup_join_v1(const struct cgroup *cgroup)
{
    int result = 0;

    for (enum cgroup_controller i = 0; result == 0 && i < CGROUP_CONTROLLERS; i++)
        if (cgroup->v1_fds[i] >= 0)
            result = file_put(cgroup->v1_fds[i], "tasks", "0");
    return result;
}

uint64_t cgroup_counter(int dir_fd, const char *file, const char *key)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    char *rest = NULL;

    if (file_read(&arena, dir_fd, file, MAX_FILE, &rest, NULL) < 0)
        return 0;
    for (char *line; (line = strsep(&rest, "\n"));)
        if (strcmp(strsep(&line, " "), key) == 0 && line)
            return strtoull(line, NULL, 0);
    return 0;
}

static bool means_gone(int code)
{
    return code == ENOENT || code == ENODEV || code == EBADF;
}

bool cgroup_exists(const struct cgroup *cgroup)
{
    return faccessat(cgroup->fd, "cgroup.procs", F_OK, 0) == 0 || !means_gone(errno);
}

uint64_t cgroup_usage_us(const struct cgroup *cgroup)
{
    return cgroup_counter(cgroup->fd, "cpu.stat", "usage_usec");
}

void cgroup_kill(const struct cgroup *cgroup)
{
    file_put(cgroup->fd, "cgroup.kill", "1");
}

bool cgroup_is_populated(const struct cgroup *cgroup)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    char *events = NULL;
    const int result = file_read(&arena, cgroup->fd, "cgroup.events", MAX_FILE, &events, NULL);

    return result < 0 ? !means_gone(-result) : !strstr(events, "populated 0");
}

static int remove_directory(const char *path, const struct stat *st, int type, struct FTW *where)
{
    (void)st;
    (void)where;
    if (type == FTW_DP)
        rmdir(path);
    return 0;
}

static bool remove_child(const char *parent, const char *name)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *path = path_join(&arena, parent, name);

    if (rmdir(path) == 0 || errno == ENOENT)
        return true;
    nftw(path, remove_directory, WALK_FDS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    return rmdir(path) == 0 || errno == ENOENT;
}

bool cgroup_erase(const CgroupHome *home, const char *name)
{
    bool is_gone = true;

    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLERS; i++)
        if (cgroup_home_is_v1(home, i))
            is_gone &= remove_child(home->controllers[i], name);
    return remove_child(home->unified, name) && is_gone;
}

void cgroup_remove(struct cgroup *cgroup)
{
    if (cgroup->home)
        cgroup_erase(cgroup->home, cgroup->name);
    cgroup_close(cgroup);
}

void cgroup_close(struct cgroup *cgroup)
{
    for (enum cgroup_controller i = 0; i < CGROUP_CONTROLLERS; i++)
        scope_close(&cgroup->v1_fds[i]);
    scope_close(&cgroup->fd);
    *cgroup = CGROUP_NONE;
}
