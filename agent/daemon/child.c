/* agent/daemon/child.c: a process of the supervisor's own, which does a job without privilege. */
#include "agent/daemon/child.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/scope.h"
#include "sandbox/spawn.h"

int child_spawn(struct child *child, int image_fd, struct error *err)
{
    int ends[2], pidfd = -1;

    if (child->channel.fd >= 0)
        return 0;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(err, errno, "cannot make a socket: %m");

    const struct spawn spawn = {
        .image_fd = image_fd,
        .name = "picketd",
        .fds = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, [CHILD_FD] = ends[1] },
        .cgroup_fd = -1,
    };
    const int result = spawn_start(&spawn, &pidfd);

    close(ends[1]);
    if (result < 0) {
        close(ends[0]);
        return error_set(err, -result, "cannot start a process: %s", strerror(-result));
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *child = (struct child){ .channel = { .fd = ends[0] }, .pidfd = pidfd };
    return 0;
}

int child_ask(struct child *child, int image_fd, const ProtobufCMessage *job, const int *fds,
              size_t fd_count, struct error *err)
{
    if (child->channel.fd >= 0 && channel_send_any(child->channel.fd, job, fds, fd_count, err) == 0)
        return 0;
    child_end(child);
    return child_spawn(child, image_fd, err)
               ?: channel_send_any(child->channel.fd, job, fds, fd_count, err);
}

void child_end(struct child *child)
{
    if (child->pidfd >= 0)
        syscall(SYS_pidfd_send_signal, child->pidfd, SIGKILL, NULL, 0);
    scope_close(&child->pidfd);
    channel_close(&child->channel);
    *child = CHILD_NONE;
}
