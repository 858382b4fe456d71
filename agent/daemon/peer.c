/* agent/daemon/peer.c: who is at the other end of a connection, by the kernel's word alone. */
#include "agent/daemon/peer.h"

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "sandbox/cgroup_home.h"
#include "sandbox/process.h"
#include "sandbox/record.h"

enum { MAX_PROC_FILE = 1 << 16, USUAL_GROUPS = 64 };

/* The columns of /proc/PID/limits, which has a heading and then a line for each resource. */
enum { LIMITS_SOFT_AT = 26, LIMITS_HARD_AT = 47 };

static int read_groups(struct arena *arena, int socket_fd, Identity *identity)
{
    socklen_t size = USUAL_GROUPS * sizeof(gid_t);
    int result;

    do {
        identity->groups = arena_alloc(arena, size);
        result = getsockopt(socket_fd, SOL_SOCKET, SO_PEERGROUPS, identity->groups, &size);
    } while (result < 0 && errno == ERANGE);
    identity->n_groups = size / sizeof(gid_t);
    return result;
}

/* Every sandbox has a PID namespace of its own, whichever installation made it. And in a user
 * namespace, a peer could have forged the mounts that a sandbox would start from. One in a chroot
 * would get a sandbox outside it. */
static bool is_confined(int process_fd, const char *cgroup, const CgroupHome *cgroups)
{
    SCOPED(scope_close) const int own_fd = process_open(getpid());
    char root[sizeof("/") + 1];

    return own_fd < 0 || path_is_within(cgroup, cgroups->unified) ||
           readlinkat(process_fd, "root", root, sizeof(root)) != 1 ||
           !process_shares(process_fd, own_fd, "ns/pid") ||
           !process_shares(process_fd, own_fd, "ns/user");
}

int peer_identify(struct arena *arena, int socket_fd, const CgroupHome *cgroups, struct peer *out,
                  struct error *err)
{
    struct ucred credentials;
    socklen_t size = sizeof(credentials);

    out->identity = RECORD_NEW(arena, Identity, identity);
    if (getsockopt(socket_fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0 ||
        read_groups(arena, socket_fd, out->identity) < 0)
        return error_set(err, errno, "cannot tell who is calling: %m");
    out->pid = credentials.pid;
    out->identity->uid = credentials.uid;
    out->identity->gid = credentials.gid;
    errno = 0;

    SCOPED(scope_close) const int process_fd = process_open(out->pid);

    out->cgroup = process_fd < 0 ? NULL : cgroup_of_process(arena, out->pid, NULL);
    if (!out->cgroup || is_confined(process_fd, out->cgroup, cgroups))
        return error_is_shortage(errno)
                   ? error_set(err, errno, "picketd cannot tell who is calling: %m")
                   : error_set(err, EPERM,
                               "picketd serves no caller that is inside a sandbox, or in another "
                               "chroot, PID namespace or user namespace than its own");
    out->mount_namespace_fd = openat(process_fd, "ns/mnt", O_RDONLY | O_CLOEXEC);
    out->network_namespace_fd = openat(process_fd, "ns/net", O_RDONLY | O_CLOEXEC);
    if (out->mount_namespace_fd < 0 || out->network_namespace_fd < 0)
        return error_set(err, errno, "cannot open the caller's namespaces: %m");
    return 0;
}

void peer_close(struct peer *peer)
{
    scope_close(&peer->mount_namespace_fd);
    scope_close(&peer->network_namespace_fd);
    peer->mount_namespace_fd = peer->network_namespace_fd = -1;
}

static uint64_t limit_at(const char *text)
{
    return text[0] == 'u' ? RLIM_INFINITY : strtoull(text, NULL, 0);
}

/* From /proc, since prlimit() on another user's process needs CAP_SYS_RESOURCE. */
int peer_bequeath(struct arena *arena, const struct peer *peer, Launch *launch, struct error *err)
{
    char *rest = NULL;
    const int result = file_read(arena, AT_FDCWD, arena_printf(arena, "/proc/%d/limits", peer->pid),
                                 MAX_PROC_FILE, &rest, NULL);

    if (result < 0)
        return error_set(err, -result, "cannot read the caller's resource limits: %s",
                         strerror(-result));
    strsep(&rest, "\n");
    for (const char *line; (line = strsep(&rest, "\n")) && strlen(line) > LIMITS_HARD_AT;) {
        ResourceLimit *limit = RECORD_NEW(arena, ResourceLimit, resource_limit);

        limit->resource = (uint32_t)launch->n_limits;
        limit->soft = limit_at(line + LIMITS_SOFT_AT);
        limit->hard = limit_at(line + LIMITS_HARD_AT);
        ARENA_APPEND(arena, launch->limits, launch->n_limits, limit);
    }
    errno = 0;
    launch->nice = getpriority(PRIO_PROCESS, (id_t)peer->pid);
    return errno ? error_set(err, errno, "cannot read the caller's priority: %m") : 0;
}
