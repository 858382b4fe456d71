/* agent/init/walls.c: the Landlock ruleset and the seccomp filter. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "agent/init/init.h"
#include "agent/init/place.h"
#include "base/scope.h"
#include "sandbox/landlock.h"

/* `echo > /dev/stdout` opens the caller's file again, for no more than it is open for already. */
static int grant_reopening(const struct init *init, int fd, struct error *err)
{
    const int flags = fcntl(fd, F_GETFL);
    LandlockGrant grant = LANDLOCK_GRANT__INIT;
    struct stat st;

    if (flags < 0 || (flags & O_PATH) || fstat(fd, &st) < 0 || S_ISDIR(st.st_mode) ||
        (init->launch->terminal_fds & (1U << fd)))
        return 0;
    grant.path = (char *)"stdin, stdout or stderr";
    grant.read = (flags & O_ACCMODE) == O_RDONLY || (flags & O_ACCMODE) == O_RDWR;
    grant.write = (flags & O_ACCMODE) == O_WRONLY || (flags & O_ACCMODE) == O_RDWR;

    const int result = landlock_grant(init->ruleset_fd, fd, &grant, err);

    return error_is_shortage(-result) ? result : 0; /* a pipe takes no rule, and needs none */
}

int walls_prepare_landlock(struct init *init, struct error *err)
{
    if (landlock_create(&init->ruleset_fd, err) < 0)
        return error_result(err);
    for (size_t i = 0; i < init->plan->n_grants; i++) {
        const LandlockGrant *grant = init->plan->grants[i];
        SCOPED(scope_close) const int fd = place_open(grant->path);

        if (fd < 0 && errno != ENOENT)
            return error_set(err, errno, "cannot grant %s: %m", grant->path);
        if (fd >= 0 && landlock_grant(init->ruleset_fd, fd, grant, err) < 0)
            return error_result(err);
    }
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (grant_reopening(init, fd, err) < 0)
            return error_result(err);
    return 0;
}

int walls_enter_seccomp(const Launch *launch, int *out_listener_fd, struct error *err)
{
    const struct sock_fprog program = { (unsigned short)(launch->seccomp.len /
                                                         sizeof(struct sock_filter)),
                                        (struct sock_filter *)launch->seccomp.data };

    *out_listener_fd = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                    SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
    /* A process has one listener at most, and some container managers take it. */
    if (*out_listener_fd < 0 &&
        (errno != EBUSY || syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) < 0))
        return error_set(err, errno, "cannot install the seccomp filter: %m");
    return 0;
}
