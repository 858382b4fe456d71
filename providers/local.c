/* providers/local.c: a sandbox made of this host's own processes. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/scope.h"
#include "providers/box.h"
#include "sandbox/namespace.h"

enum { MAX_FAILURE = 128 };

/* Runs in the child. The sandbox sees the files and the network that its client sees. Every
 * descriptor given is above INIT_SUPERVISOR_FD, which the supervisor keeps occupied. */
static void become_init(const struct provider_request *request, int supervisor_fd)
{
    char name[] = "picket-init";
    char *const argv[] = { name, NULL }, *const environment[] = { NULL };
    sigset_t none;

    sigemptyset(&none);
    if (cgroup_join_v1(request->cgroup) < 0 ||
        namespace_enter(request->mount_namespace_fd, request->network_namespace_fd) < 0 ||
        dup2(supervisor_fd, INIT_SUPERVISOR_FD) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0)
        return;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (dup2(request->stdio_fds[fd], fd) < 0)
            return;
    execveat(request->init_image_fd, "", argv, environment, AT_EMPTY_PATH);
}

/* As the init would have, and with no allocation. */
static void report_failure(int supervisor_fd)
{
    char text[MAX_FAILURE];
    Exited exited = EXITED__INIT;

    snprintf(text, sizeof(text), "cannot start the sandbox's init: %m");
    exited.how = EXITED__HOW__FAILED;
    exited.status = INIT_STATUS_FAILED;
    exited.text = text;
    channel_send_small(supervisor_fd, CHANNEL_MESSAGE(EXITED, exited, &exited));
}

static int prepare(const struct provider_request *request, struct provider_box *box,
                   struct error *err)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(err, errno, "cannot make a socket for the sandbox's init: %m");
    box->init.fd = ends[0];
    box->init_pid = cgroup_fork(request->cgroup, CLONE_NEWPID, &box->init_pidfd, err);
    if (box->init_pid == 0) {
        become_init(request, ends[1]);
        report_failure(ends[1]);
        _exit(INIT_STATUS_FAILED);
    }
    close(ends[1]);
    if (box->init_pid < 0)
        return error_result(err);
    fcntl(box->init.fd, F_SETFL, O_NONBLOCK);

    const int result = box_launch(request, box, request->init_fds, INIT_FDS, err);

    /* One that has hung up has left its reason to be read. */
    return result == -EPIPE || result == -ECONNRESET ? 0 : result;
}

const struct provider provider_local = { "local", prepare, box_start, box_adopt, box_release };
