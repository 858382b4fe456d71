/* protocol/dial.c: connect to picketd. */
#include "protocol/dial.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/error.h"
#include "base/scope.h"

int dial_picketd(const char *path, int patience_s, int *out_fd, struct error *err)
{
    SCOPED(scope_close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    const struct timeval patience = { .tv_sec = patience_s };
    struct ucred peer;
    socklen_t size = sizeof(peer);

    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) < 0 ||
        connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return error_set(err, errno, "cannot reach picketd at %s: %m", path);
    /* An impostor would get our environment and descriptors, and confine nothing. */
    if (peer.uid != 0)
        return error_set(err, EPERM,
                         "%s is served by uid %u and not by root, so it is not picketd; remove it",
                         path, peer.uid);
    *out_fd = MOVE(fd, -1);
    return 0;
}
