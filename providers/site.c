/* providers/site.c: a container or a cgroup that someone else made, seen through its processes. */
#include "providers/site.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "sandbox/cgroup_foreign.h"
#include "sandbox/process.h"
#include "sandbox/record.h"

#define BIT(capability) (UINT64_C(1) << (capability))

enum { DECIMAL = 10, HEXADECIMAL = 16 };

static const struct power {
    int capability;
    const char *name;
} powers[] = {
    { CAP_SYS_ADMIN, "CAP_SYS_ADMIN" },   { CAP_SYS_MODULE, "CAP_SYS_MODULE" },
    { CAP_SYS_RAWIO, "CAP_SYS_RAWIO" },   { CAP_BPF, "CAP_BPF" },
    { CAP_SYS_PTRACE, "CAP_SYS_PTRACE" }, /* it can take over the runtime's process of an exec */
    { CAP_NET_ADMIN, "CAP_NET_ADMIN" },   /* it can send an allowed address's packets anywhere */
};

int site_open(int pid, const char *cgroup, const char *root, struct site *out, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(scope_close) const int process_fd = process_open(pid);
    SCOPED(scope_close) const int top_fd = openat(process_fd, "root", O_PATH | O_CLOEXEC);
    const struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                                  .resolve = RESOLVE_IN_ROOT };
    /* Read before the rest is opened, which proves that the number still meant this process. */
    const char *found = cgroup_of_process(&arena, pid, NULL);

    out->mount_namespace_fd = openat(process_fd, "ns/mnt", O_RDONLY | O_CLOEXEC);
    out->network_namespace_fd = openat(process_fd, "ns/net", O_RDONLY | O_CLOEXEC);
    if (top_fd < 0 || out->mount_namespace_fd < 0 || out->network_namespace_fd < 0 ||
        (cgroup && !(found && path_is_within(found, cgroup))))
        return error_set(err, ESRCH, "its process %d has just ended; try again", pid);
    out->root_fd = (int)syscall(SYS_openat2, top_fd, root[0] ? root : "/", &how, sizeof(how));
    return out->root_fd < 0 ? error_set(err, errno, "cannot open its root, %s: %m", root) : 0;
}

int site_first_process(const char *cgroup)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct cgroup_members members = cgroup_members(&arena, cgroup);

    for (size_t i = 0; i < members.count; i++) {
        SCOPED(scope_close) const int fd = process_open(members.pids[i]);

        if (process_shares(fd, fd, "ns/mnt"))
            return members.pids[i];
    }
    return 0;
}

void site_close(struct site *site)
{
    scope_close(&site->mount_namespace_fd);
    scope_close(&site->network_namespace_fd);
    scope_close(&site->root_fd);
    *site = SITE_NONE;
}

struct standing {
    uint64_t capabilities;
    bool is_root;
};

static void judge(struct arena *arena, int process_fd, int pid, struct standing standing,
                  Site *site)
{
    SCOPED(scope_close) const int own_fd = process_open(getpid());
    const bool is_host_user = process_shares(process_fd, own_fd, "ns/user");
    const bool sees_host = process_shares(process_fd, own_fd, "ns/pid");
    /* In a user namespace they count only over the network that came with it. */
    const uint64_t held =
        standing.capabilities & (is_host_user         ? UINT64_MAX
                                 : site->is_container ? BIT(CAP_NET_ADMIN) | BIT(CAP_NET_RAW)
                                                      : 0);

    site->has_raw_sockets |= (held & BIT(CAP_NET_RAW)) != 0;
    if (!site->privilege[0] && standing.is_root && is_host_user && sees_host)
        site->privilege = arena_printf(arena, "process %d is the host's root", pid);
    for (size_t i = 0; !site->privilege[0] && i < COUNT_OF(powers); i++)
        if (held & BIT(powers[i].capability))
            site->privilege = arena_printf(arena, "process %d has %s", pid, powers[i].name);
}

/* Its real, effective, saved or file system user. */
static bool has_root(const char *uids)
{
    for (char *rest = NULL; uids[0] == '\t'; uids = rest)
        if (strtoul(uids, &rest, DECIMAL) == 0)
            return true;
    return false;
}

/* In a container, `docker exec` and a set-user-ID program can have all that is in the bounding
 * set. */
static struct standing standing_of(const char *status, bool is_container)
{
    return (struct standing){
        strtoull(process_field(status, "CapPrm"), NULL, HEXADECIMAL) |
            (is_container ? strtoull(process_field(status, "CapBnd"), NULL, HEXADECIMAL) : 0),
        has_root(process_field(status, "Uid"))
    };
}

static Identity *user_of(struct arena *arena, const char *status)
{
    Identity *user = RECORD_NEW(arena, Identity, identity);
    const char *groups = process_field(status, "Groups");

    user->uid = process_number(status, "Uid");
    user->gid = process_number(status, "Gid");
    for (char *rest = NULL; strspn(groups += strspn(groups, " \t"), "0123456789") > 0;
         groups = rest)
        ARENA_APPEND(arena, user->groups, user->n_groups,
                     (uint32_t)strtoul(groups, &rest, DECIMAL));
    return user;
}

/* The first process of a PID namespace is its number 1. */
static bool has_first_process(struct arena *arena, const struct cgroup_members *members)
{
    for (size_t i = 0; i < members->count; i++) {
        SCOPED(scope_close) const int fd = process_open(members->pids[i]);
        const char *numbers = process_field(process_status(arena, fd), "NSpid");
        const char *last = memrchr(numbers, '\t', strcspn(numbers, "\n"));

        if (last && strtoul(last, NULL, DECIMAL) == 1)
            return true;
    }
    return false;
}

void site_describe(struct arena *arena, int first_pid, const Target *starting, Site *site)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    SCOPED(scope_close) const int first_fd = process_open(first_pid);
    const struct cgroup_members members = cgroup_members(&scratch, site->cgroup);

    site->user = user_of(arena, starting ? "" : process_status(&scratch, first_fd));
    site->shares_processes = site->is_container && !has_first_process(&scratch, &members);
    if (starting) {
        site->user->uid = starting->uid;
        judge(arena, first_fd, first_pid,
              (struct standing){ starting->capabilities, starting->uid == 0 }, site);
        return;
    }
    for (size_t i = 0; i < members.count; i++) {
        SCOPED(arena_release) struct arena each = { 0 };
        SCOPED(scope_close) const int fd = process_open(members.pids[i]);
        const char *status = process_status(&each, fd);
        const bool is_apart =
            !process_shares(fd, first_fd, "ns/mnt") || !process_shares(fd, first_fd, "ns/net");

        judge(arena, fd, members.pids[i], standing_of(status, site->is_container), site);
        /* One that has ended shares nothing. */
        site->is_divided |= is_apart && process_shares(fd, fd, "ns/mnt");
    }
}
