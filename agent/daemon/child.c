/* agent/daemon/child.c: a process of the supervisor's own, which does a job without privilege. */
#include "agent/daemon/child.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/scope.h"

int child_spawn(struct child *child, int image_fd, struct error *err)
{
    char *const argv[] = { "picketd", NULL }, *const environment[] = { NULL };
    posix_spawn_file_actions_t actions;
    int ends[2];
    char program[sizeof("/proc/self/fd/2147483647")];
    pid_t pid;

    if (child->channel.fd >= 0)
        return 0;
    snprintf(program, sizeof(program), "/proc/self/fd/%d", image_fd);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(err, errno, "cannot make a socket: %m");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], CHILD_FD);

    const int problem = posix_spawn(&pid, program, &actions, NULL, argv, environment);

    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (problem) {
        close(ends[0]);
        return error_set(err, problem, "cannot start a process: %s", strerror(problem));
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *child = (struct child){ .channel = { .fd = ends[0] },
                             .pidfd = (int)syscall(SYS_pidfd_open, pid, 0) };
    if (child->pidfd >= 0)
        return 0;
    error_describe(err, errno, "cannot keep hold of a process: %m");
    kill(pid, SIGKILL); /* it has not been reaped, so the number is still its own */
    child_end(child);
    return error_result(err);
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
