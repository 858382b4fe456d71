/* providers/local.c: a sandbox made of this host's own processes. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/scope.h"
#include "providers/provider.h"
#include "sandbox/namespace.h"

/* Runs in the child. The sandbox sees the files and the network that its client sees. Every
 * descriptor given is above INIT_SUPERVISOR_FD, which the supervisor keeps occupied. */
static void become_init(const struct provider_request *request, int supervisor_fd)
{
    char name[] = "picket-init";
    char *const argv[] = { name, NULL }, *const environment[] = { NULL };
    sigset_t none;

    sigemptyset(&none);
    if (namespace_enter(request->mount_namespace_fd, request->network_namespace_fd) < 0 ||
        dup2(supervisor_fd, INIT_SUPERVISOR_FD) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0)
        return;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (dup2(request->stdio_fds[fd], fd) < 0)
            return;
    execveat(request->init_image_fd, "", argv, environment, AT_EMPTY_PATH);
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
        _exit(INIT_STATUS_FAILED);
    }
    close(ends[1]);
    if (box->init_pid < 0)
        return error_result(err);
    fcntl(box->init.fd, F_SETFL, O_NONBLOCK);
    if (channel_send(box->init.fd, CHANNEL_MESSAGE(LAUNCH, launch, request->order),
                     request->init_fds, INIT_FDS, err) < 0)
        return error_within(err, "the sandbox's init did not start");
    return 0;
}

static int open_of_init(int pid, const char *name, int flags)
{
    char path[sizeof("/proc/2147483647/ns/mnt")];

    snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
    return open(path, flags | O_CLOEXEC);
}

static int adopt(int init_pid, struct provider_box *box, struct error *err)
{
    box->init_pid = init_pid;
    box->root_fd = open_of_init(init_pid, "root", O_PATH | O_DIRECTORY);
    box->namespace_fd = open_of_init(init_pid, "ns/mnt", O_RDONLY);
    if (box->root_fd < 0 || box->namespace_fd < 0)
        return error_set(err, errno, "cannot open the sandbox's root: %m");
    return 0;
}

static int start(struct provider_box *box, struct error *err)
{
    Resume begin = RESUME__INIT;

    if (adopt(box->init_pid, box, err) < 0)
        return error_result(err);
    return channel_send(box->init.fd, CHANNEL_MESSAGE(BEGIN, begin, &begin), NULL, 0, err);
}

static void release(struct provider_box *box)
{
    channel_close(&box->init);
    scope_close(&box->init_pidfd);
    scope_close(&box->root_fd);
    scope_close(&box->namespace_fd);
    *box = PROVIDER_BOX_NONE;
}

const struct provider provider_local = { "local", prepare, start, adopt, release };
