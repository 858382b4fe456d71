/* agent/daemon/service.c: what a picketd that is meant to stay does, as a service or by hand. */
#include "agent/daemon/service.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/scope.h"
#include "protocol/dial.h"

#define READY "READY=1"

enum {
    MAX_TAKEOVERS = 5, /* a client may start another in the gap */
    DIAL_PATIENCE_S = 10,
    LEAVE_PATIENCE_MS = 60000,
    MAX_COMMAND_LINE = 2 * PATH_MAX,
    CGROUP_CHECK_S = 1,
};

static bool is_on_demand(pid_t pid)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    char *words;
    size_t size;

    return file_read(&arena, AT_FDCWD, arena_printf(&arena, "/proc/%d/cmdline", pid),
                     MAX_COMMAND_LINE, &words, &size) == 0 &&
           strlen(words) < size && strcmp(words + strlen(words) + 1, "--on-demand") == 0;
}

/* False if the one that serves the socket is not ours to end. */
static bool dismiss_on_demand(const char *socket_path)
{
    SCOPED(scope_close) int fd = -1;
    struct error ignored;
    struct ucred peer;
    socklen_t size = sizeof(peer);

    if (dial_picketd(socket_path, DIAL_PATIENCE_S, &fd, &ignored) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return true; /* it is leaving by itself */

    /* Opened first, so that the signal cannot go to a later process with the same pid. */
    SCOPED(scope_close) const int pidfd = (int)syscall(SYS_pidfd_open, peer.pid, 0);

    if (pidfd < 0)
        return errno == ESRCH;
    if (!is_on_demand(peer.pid))
        return false;
    daemon_say("taking over from the picketd that was started on demand, pid %d", peer.pid);
    syscall(SYS_pidfd_send_signal, pidfd, SIGTERM, NULL, 0);
    return poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, LEAVE_PATIENCE_MS) > 0;
}

int service_lock(struct server *server, struct error *err)
{
    int result = server_lock(server, err);

    for (int tries = 0; result == -EEXIST && tries < MAX_TAKEOVERS &&
                        dismiss_on_demand(server->daemon->layout.socket);
         tries++)
        result = server_lock(server, err);
    return result;
}

static const char *manager_socket(void)
{
    const char *path = getenv("NOTIFY_SOCKET");

    return path && (path[0] == '/' || path[0] == '@') ? path : NULL;
}

/* One datagram, as sd_notify(3) specifies. libsystemd would bring three decompressors and a crypto
 * library into root's process for it. */
int service_announce(struct error *err)
{
    const char *path = manager_socket();
    struct sockaddr_un address = { .sun_family = AF_UNIX };

    if (!path)
        return 0;

    const size_t length = strlen(path);

    if (length >= sizeof(address.sun_path))
        return error_set(err, ENAMETOOLONG, "NOTIFY_SOCKET is too long for a socket's name");
    memcpy(address.sun_path, path, length + 1);
    if (path[0] == '@')
        address.sun_path[0] = '\0';

    SCOPED(scope_close) const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (fd < 0 || sendto(fd, READY, strlen(READY), 0, (const struct sockaddr *)&address,
                         offsetof(struct sockaddr_un, sun_path) + length) < 0)
        return error_set(err, errno, "cannot tell the service manager at %s that it is ready: %m",
                         path);
    return 0;
}

/* One taken over with its sandboxes can lie in a user's slice, which systemd clears at the logout.
 * Only an empty cgroup can be removed, so no sandbox of ours is in it by then. */
static void check_cgroups(int fd, short what, void *context)
{
    struct daemon *daemon = context;

    (void)fd;
    (void)what;
    if (access(daemon->cgroups->unified, F_OK) == 0 || errno != ENOENT)
        return;
    daemon_say("the cgroup %s was removed; leaving, so that the next picketd makes another",
               daemon->cgroups->unified);
    event_base_loopbreak(daemon->loop);
}

struct event *service_watch_cgroups(struct daemon *daemon)
{
    if (!manager_socket())
        return NULL;

    struct event *timer =
        memory_or_abort(event_new(daemon->loop, -1, EV_PERSIST, check_cgroups, daemon));

    event_add(timer, &(struct timeval){ .tv_sec = CGROUP_CHECK_S });
    return timer;
}
