/* agent/daemon/resolver/main.c: give up all privilege, and serve one sandbox's queries. */
#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "agent/daemon/regime.h"
#include "agent/daemon/resolver/serve.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "protocol/channel.h"
#include "sandbox/identity.h"
#include "sandbox/namespace.h"

enum { NOBODY = 65534, MAX_MEMORY = 256 << 20, NAMESPACE_FDS = 2 };

/* It reads what a hostile sandbox sends, from outside that sandbox. So it cannot run a program,
 * write a file, signal a process or reach a Unix socket. */
static const int plain_calls[] = {
    SCMP_SYS(read),        SCMP_SYS(readv),           SCMP_SYS(write),        SCMP_SYS(writev),
    SCMP_SYS(close),       SCMP_SYS(lseek),           SCMP_SYS(fstat),        SCMP_SYS(newfstatat),
    SCMP_SYS(statx),       SCMP_SYS(fcntl),           SCMP_SYS(ioctl),        SCMP_SYS(accept4),
    SCMP_SYS(connect),     SCMP_SYS(sendto),          SCMP_SYS(sendmsg),      SCMP_SYS(recvfrom),
    SCMP_SYS(getsockopt),  SCMP_SYS(getpeername),     SCMP_SYS(epoll_ctl),    SCMP_SYS(epoll_wait),
    SCMP_SYS(epoll_pwait), SCMP_SYS(epoll_pwait2),    SCMP_SYS(poll),         SCMP_SYS(brk),
    SCMP_SYS(munmap),      SCMP_SYS(mremap),          SCMP_SYS(madvise),      SCMP_SYS(futex),
    SCMP_SYS(getrandom),   SCMP_SYS(clock_gettime),   SCMP_SYS(gettimeofday), SCMP_SYS(getpid),
    SCMP_SYS(uname),       SCMP_SYS(restart_syscall), SCMP_SYS(exit),         SCMP_SYS(exit_group),
};

static int enter_filter(struct error *err)
{
    scmp_filter_ctx filter = memory_or_abort(seccomp_init(SCMP_ACT_ERRNO(ENOSYS)));
    int result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1, SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY))
        ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 1, SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0))
        ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_EQ, AF_INET))
        ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_EQ, AF_INET6));

    for (size_t i = 0; result == 0 && i < COUNT_OF(plain_calls); i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, plain_calls[i], 0);
    result = result ?: seccomp_load(filter);
    seccomp_release(filter);
    return result < 0 ? error_set(err, -result, "cannot install the seccomp filter") : 0;
}

static int settle(struct arena *arena, struct channel *channel, struct resolver *resolver,
                  struct error *err)
{
    Identity nobody = IDENTITY__INIT;
    ProtobufCMessage *regime = NULL;

    if (channel_receive_as(channel, arena, &regime__descriptor, &regime, err) < 0)
        return error_result(err);

    SCOPED(scope_close)
    const int mounts_fd = channel_take_fd(channel, 0), network_fd = channel_take_fd(channel, 1);

    resolver->rules = regime_names(arena, (Regime *)regime);
    resolver->loop = event_base_new();
    if (!resolver->loop || namespace_enter(mounts_fd, network_fd) < 0 ||
        setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_MEMORY, MAX_MEMORY }) < 0)
        return error_set(err, errno, "cannot enter the sandbox's namespaces: %m");
    nobody.uid = nobody.gid = NOBODY;
    if (identity_become(&nobody, 0, err) < 0)
        return error_result(err);
    for (size_t i = NAMESPACE_FDS; i < channel->fd_count; i++)
        serve_socket(resolver, channel->fds[i]);
    event_add(memory_or_abort(event_new(resolver->loop, channel->fd, EV_READ | EV_PERSIST,
                                        resolver_on_supervisor, resolver)),
              NULL);
    return 0;
}

int main(void)
{
    struct channel channel = { .fd = CHILD_FD };
    struct resolver resolver = { 0 };
    struct arena arena = { 0 };
    struct error err;

    prctl(PR_SET_NAME, "picketd-resolve");
    signal(SIGPIPE, SIG_IGN);
    if (settle(&arena, &channel, &resolver, &err) < 0 || enter_filter(&err) < 0) {
        fprintf(stderr, "picketd: the resolver cannot start: %s\n", err.text);
        return EXIT_FAILURE;
    }
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
    event_base_dispatch(resolver.loop);
    /* A query that its sender did not wait for is still an attempt. */
    if (resolver.is_finishing)
        event_base_loop(resolver.loop, EVLOOP_NONBLOCK);
    return EXIT_SUCCESS;
}
