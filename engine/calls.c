/* engine/calls.c: the system calls whose refusal may be a denial. */
#include "engine/calls.h"

#include <bpf/bpf.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/scope.h"
#include "bpf/shared.h"
#include "engine/program.h"

#ifndef __x86_64__
#error "Picket knows the system calls and registers of x86-64 only"
#endif

/* Newer than the oldest headers that we build with. */
enum { NR_FCHMODAT2 = 452, NR_SETXATTRAT = 463, NR_REMOVEXATTRAT = 466 };

enum { NO = CALL_NO_ARG, FOLLOWS = CALL_FOLLOWS, AT_FLAGS = CALL_AT_FLAGS };

static const struct call {
    __u32 number;
    enum denial_op op;
    __u16 traits;
    __u8 dir, path, to_dir, to_path, flags;
} calls[] = {
    { SYS_open, DENIAL_READ, FOLLOWS | CALL_OPEN, NO, 0, NO, NO, 1 },
    { SYS_openat, DENIAL_READ, FOLLOWS | CALL_OPEN, 0, 1, NO, NO, 2 },
    { SYS_openat2, DENIAL_READ, FOLLOWS | CALL_OPEN_HOW, 0, 1, NO, NO, 2 },
    { SYS_creat, DENIAL_CREATE, FOLLOWS, NO, 0, NO, NO, NO },
    { SYS_truncate, DENIAL_WRITE, FOLLOWS, NO, 0, NO, NO, NO },
    { SYS_mkdir, DENIAL_CREATE, 0, NO, 0, NO, NO, NO },
    { SYS_mkdirat, DENIAL_CREATE, 0, 0, 1, NO, NO, NO },
    { SYS_mknod, DENIAL_CREATE, 0, NO, 0, NO, NO, NO },
    { SYS_mknodat, DENIAL_CREATE, 0, 0, 1, NO, NO, NO },
    { SYS_symlink, DENIAL_CREATE, 0, NO, 1, NO, NO, NO },
    { SYS_symlinkat, DENIAL_CREATE, 0, 1, 2, NO, NO, NO },
    { SYS_bind, DENIAL_CREATE, CALL_SOCKADDR, NO, 1, NO, NO, NO },
    { SYS_unlink, DENIAL_DELETE, 0, NO, 0, NO, NO, NO },
    { SYS_unlinkat, DENIAL_DELETE, 0, 0, 1, NO, NO, NO },
    { SYS_rmdir, DENIAL_DELETE, 0, NO, 0, NO, NO, NO },
    { SYS_rename, DENIAL_RENAME, 0, NO, 0, NO, 1, NO },
    { SYS_renameat, DENIAL_RENAME, 0, 0, 1, 2, 3, NO },
    { SYS_renameat2, DENIAL_RENAME, 0, 0, 1, 2, 3, NO },
    { SYS_link, DENIAL_LINK, 0, NO, 0, NO, 1, NO },
    { SYS_linkat, DENIAL_LINK, AT_FLAGS, 0, 1, 2, 3, 4 },
    { SYS_chmod, DENIAL_SETATTR, FOLLOWS, NO, 0, NO, NO, NO },
    { SYS_fchmod, DENIAL_SETATTR, 0, 0, NO, NO, NO, NO },
    { SYS_fchmodat, DENIAL_SETATTR, FOLLOWS, 0, 1, NO, NO, NO },
    { NR_FCHMODAT2, DENIAL_SETATTR, FOLLOWS | AT_FLAGS, 0, 1, NO, NO, 3 },
    { SYS_chown, DENIAL_SETATTR, FOLLOWS, NO, 0, NO, NO, NO },
    { SYS_lchown, DENIAL_SETATTR, 0, NO, 0, NO, NO, NO },
    { SYS_fchown, DENIAL_SETATTR, 0, 0, NO, NO, NO, NO },
    { SYS_fchownat, DENIAL_SETATTR, FOLLOWS | AT_FLAGS, 0, 1, NO, NO, 4 },
    { SYS_utime, DENIAL_SETATTR, FOLLOWS, NO, 0, NO, NO, NO },
    { SYS_utimes, DENIAL_SETATTR, FOLLOWS, NO, 0, NO, NO, NO },
    { SYS_futimesat, DENIAL_SETATTR, FOLLOWS, 0, 1, NO, NO, NO },
    { SYS_utimensat, DENIAL_SETATTR, FOLLOWS | AT_FLAGS, 0, 1, NO, NO, 3 },
    { SYS_setxattr, DENIAL_SETATTR, FOLLOWS, NO, 0, NO, NO, NO },
    { SYS_lsetxattr, DENIAL_SETATTR, 0, NO, 0, NO, NO, NO },
    { SYS_fsetxattr, DENIAL_SETATTR, 0, 0, NO, NO, NO, NO },
    { NR_SETXATTRAT, DENIAL_SETATTR, FOLLOWS | AT_FLAGS, 0, 1, NO, NO, 2 },
    { SYS_removexattr, DENIAL_SETATTR, FOLLOWS, NO, 0, NO, NO, NO },
    { SYS_lremovexattr, DENIAL_SETATTR, 0, NO, 0, NO, NO, NO },
    { SYS_fremovexattr, DENIAL_SETATTR, 0, 0, NO, NO, NO, NO },
    { NR_REMOVEXATTRAT, DENIAL_SETATTR, FOLLOWS | AT_FLAGS, 0, 1, NO, NO, 2 },
    { SYS_execve, DENIAL_EXEC, FOLLOWS, NO, 0, NO, NO, NO },
    { SYS_execveat, DENIAL_EXEC, FOLLOWS | AT_FLAGS, 0, 1, NO, NO, 4 },
    { SYS_mmap, DENIAL_MAP, CALL_MMAP, 4, NO, NO, NO, 2 },
    { SYS_connect, DENIAL_CONNECT_UNIX, FOLLOWS | CALL_SOCKADDR, NO, 1, NO, NO, NO },
    { SYS_sendto, DENIAL_SEND_UNIX, FOLLOWS | CALL_SOCKADDR, NO, 4, NO, NO, NO },
    { SYS_sendmsg, DENIAL_SEND_UNIX, FOLLOWS | CALL_MSGHDR, NO, 1, NO, NO, NO },
};

int calls_publish(const char *pin_dir, struct error *err)
{
    SCOPED(scope_close) int map_fd = -1;

    if (program_open_pin(pin_dir, "call_shapes", &map_fd, err) < 0)
        return error_result(err);
    for (const struct call *call = calls; call < calls + COUNT_OF(calls); call++) {
        const struct call_shape shape = { call->op,     call->traits | CALL_WATCHED,
                                          call->dir,    call->path,
                                          call->to_dir, call->to_path,
                                          call->flags,  { 0 } };

        if (bpf_map_update_elem(map_fd, &call->number, &shape, BPF_ANY) < 0)
            return error_set(err, errno, "cannot fill the map of system calls: %m");
    }
    return 0;
}
