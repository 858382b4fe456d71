/* engine/seccomp.c: the system calls that no workload may make, under either engine. */
#include "engine/seccomp.h"

#include <linux/btrfs.h>
#include <linux/netlink.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/scope.h"

enum { MAX_FILTER = 1 << 16, BINARY_TREE = 2 };

#define REPORT SCMP_ACT_NOTIFY
#define ABSENT SCMP_ACT_ERRNO(ENOSYS)
#define ALWAYS                                                                                     \
    {                                                                                              \
        0                                                                                          \
    }
#define HAS_BIT(index, bit)                                                                        \
    {                                                                                              \
        (index), SCMP_CMP_MASKED_EQ, (bit), (bit)                                                  \
    }
/* The kernel reads only an int of these, so setting the upper bits must not get a value past. */
#define INT_IS(index, value)                                                                       \
    {                                                                                              \
        (index), SCMP_CMP_MASKED_EQ, UINT32_MAX, (value)                                           \
    }

static const struct refusal {
    int call;
    uint32_t action;
    struct scmp_arg_cmp condition;
} refusals[] = {
    { SCMP_SYS(mount), REPORT, ALWAYS },
    { SCMP_SYS(umount2), REPORT, ALWAYS },
    { SCMP_SYS(pivot_root), REPORT, ALWAYS },
    { SCMP_SYS(chroot), REPORT, ALWAYS },
    { SCMP_SYS(open_tree), REPORT, ALWAYS },
    { SCMP_SYS(move_mount), REPORT, ALWAYS },
    { SCMP_SYS(fsopen), REPORT, ALWAYS },
    { SCMP_SYS(fsconfig), REPORT, ALWAYS },
    { SCMP_SYS(fsmount), REPORT, ALWAYS },
    { SCMP_SYS(fspick), REPORT, ALWAYS },
    { SCMP_SYS(mount_setattr), REPORT, ALWAYS },
    { SCMP_SYS(setns), REPORT, ALWAYS },
    { SCMP_SYS(unshare), REPORT, HAS_BIT(0, CLONE_NEWTIME) },
    { SCMP_SYS(bpf), REPORT, ALWAYS },
    { SCMP_SYS(perf_event_open), REPORT, ALWAYS },
    { SCMP_SYS(keyctl), REPORT, ALWAYS },
    { SCMP_SYS(add_key), REPORT, ALWAYS },
    { SCMP_SYS(request_key), REPORT, ALWAYS },
    { SCMP_SYS(userfaultfd), REPORT, ALWAYS },
    { SCMP_SYS(open_by_handle_at), REPORT, ALWAYS },
    { SCMP_SYS(syslog), REPORT, ALWAYS },
    /* These type into the terminal of whoever started the sandbox. */
    { SCMP_SYS(ioctl), REPORT, INT_IS(1, TIOCSTI) },
    { SCMP_SYS(ioctl), REPORT, INT_IS(1, TIOCLINUX) },
    /* These make, move and remove files with no hook being called. */
    { SCMP_SYS(ioctl), REPORT, INT_IS(1, BTRFS_IOC_SNAP_CREATE) },
    { SCMP_SYS(ioctl), REPORT, INT_IS(1, BTRFS_IOC_SNAP_CREATE_V2) },
    { SCMP_SYS(ioctl), REPORT, INT_IS(1, BTRFS_IOC_SUBVOL_CREATE) },
    { SCMP_SYS(ioctl), REPORT, INT_IS(1, BTRFS_IOC_SUBVOL_CREATE_V2) },
    { SCMP_SYS(ioctl), REPORT, INT_IS(1, BTRFS_IOC_SNAP_DESTROY) },
    { SCMP_SYS(ioctl), REPORT, INT_IS(1, BTRFS_IOC_SNAP_DESTROY_V2) },
    /* Programs try these unasked, and do without. clone3's flags are out of a filter's sight, and
     * one of them would let user 0 leave its cgroup. */
    { SCMP_SYS(clone3), ABSENT, ALWAYS },
    { SCMP_SYS(io_uring_setup), ABSENT, ALWAYS },
    { SCMP_SYS(io_uring_enter), ABSENT, ALWAYS },
    { SCMP_SYS(io_uring_register), ABSENT, ALWAYS },
};

static const uint32_t namespaces[] = { CLONE_NEWNS,   CLONE_NEWCGROUP, CLONE_NEWUTS, CLONE_NEWIPC,
                                       CLONE_NEWUSER, CLONE_NEWPID,    CLONE_NEWNET };

static void release_filter(scmp_filter_ctx *filter)
{
    if (*filter)
        seccomp_release(*filter);
}

static int add(scmp_filter_ctx filter, struct refusal refusal)
{
    return seccomp_rule_add_array(filter, refusal.action, refusal.call, refusal.condition.op != 0,
                                  &refusal.condition);
}

static int add_socket_rules(scmp_filter_ctx filter, int call)
{
    const uint32_t action = SCMP_ACT_ERRNO(EAFNOSUPPORT);
    int result = add(filter, (struct refusal){ call, action, { 0, SCMP_CMP_GT, AF_NETLINK, 0 } });

    for (uint32_t family = 0; result == 0 && family < AF_NETLINK; family++)
        if (family != AF_UNIX && family != AF_INET && family != AF_INET6)
            result = add(filter, (struct refusal){ call, action, { 0, SCMP_CMP_EQ, family, 0 } });
    return result
               ?: seccomp_rule_add(filter, action, call, 2, SCMP_A0(SCMP_CMP_EQ, AF_NETLINK),
                                   SCMP_A2(SCMP_CMP_NE, NETLINK_ROUTE));
}

static int add_rules(scmp_filter_ctx filter, bool no_memfd)
{
    int result = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, ABSENT)
                     ?: seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, BINARY_TREE);

    for (size_t i = 0; result == 0 && i < COUNT_OF(refusals); i++)
        result = add(filter, refusals[i]);
    for (size_t i = 0; result == 0 && i < COUNT_OF(namespaces); i++)
        result =
            add(filter, (struct refusal){ SCMP_SYS(unshare), REPORT, HAS_BIT(0, namespaces[i]) })
                ?: add(filter,
                       (struct refusal){ SCMP_SYS(clone), REPORT, HAS_BIT(0, namespaces[i]) });
    if (result == 0 && no_memfd)
        result = add(filter, (struct refusal){ SCMP_SYS(memfd_create), ABSENT, ALWAYS });
    return result ?: add_socket_rules(filter, SCMP_SYS(socket)) ?: add_socket_rules(filter, SCMP_SYS(socketpair));
}

int seccomp_build_filter(struct arena *arena, bool no_memfd, ProtobufCBinaryData *out,
                         struct error *err)
{
    SCOPED(release_filter) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    SCOPED(scope_close) const int fd = memfd_create("seccomp", MFD_CLOEXEC);
    char *bytes = NULL;
    int result = filter && fd >= 0 ? add_rules(filter, no_memfd) : -ENOMEM;

    if (result == 0)
        result = seccomp_export_bpf(filter, fd);
    if (result == 0)
        result = lseek(fd, 0, SEEK_SET) < 0
                     ? -errno
                     : file_read_fd(arena, fd, MAX_FILTER, &bytes, &out->len);
    if (result < 0)
        return error_set(err, -result, "cannot build the seccomp filter: %s", strerror(-result));
    out->data = (uint8_t *)bytes;
    return 0;
}

const char *seccomp_call_name(struct arena *arena, int number)
{
    SCOPED(scope_free) char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);

    return arena_strdup(arena, name ?: "unknown");
}
