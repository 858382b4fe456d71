/* providers/local.c: a sandbox made of this host's own processes. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/scope.h"
#include "providers/box.h"
#include "sandbox/namespace.h"
#include "sandbox/spawn.h"

/* Runs in the child. The sandbox sees the files and the network that its client sees. */
static int enter(const void *context)
{
    const struct provider_request *request = context;
    sigset_t none;

    sigemptyset(&none);
    if (cgroup_join_v1(request->cgroup) < 0 ||
        namespace_enter(request->mount_namespace_fd, request->network_namespace_fd) < 0)
        return -1;
    return sigprocmask(SIG_SETMASK, &none, NULL);
}

int local_start_init(const struct provider_request *request, struct provider_box *box,
                     struct error *err)
{
    const int *stdio = request->stdio_fds;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(err, errno, "cannot make a socket for the sandbox's init: %m");

    const struct spawn spawn = {
        .image_fd = request->init_image_fd,
        .name = "picket-init",
        .fds = { stdio[0], stdio[1], stdio[2], [INIT_SUPERVISOR_FD] = ends[1] },
        .namespaces = CLONE_NEWPID,
        .cgroup_fd = request->cgroup->fd,
        .enter = enter,
        .context = request,
    };

    box->init.fd = ends[0];
    box->init_pid = spawn_start(&spawn, &box->init_pidfd);
    close(ends[1]);
    if (box->init_pid < 0)
        return error_set(err, -box->init_pid,
                         "cannot start a process in its cgroup and namespaces: %s",
                         strerror(-box->init_pid));
    fcntl(box->init.fd, F_SETFL, O_NONBLOCK);
    return 0;
}

static int prepare(const struct provider_request *request, struct provider_box *box,
                   struct error *err)
{
    if (box->init_pidfd < 0 && local_start_init(request, box, err) < 0)
        return error_result(err);
    return box_launch(request, box, request->init_fds, INIT_FDS, err);
}

const struct provider provider_local = { "local", prepare, box_start, box_adopt, box_release };
