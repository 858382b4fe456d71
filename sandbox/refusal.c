/* sandbox/refusal.c: refuse the system calls that a seccomp filter holds up. */
#include "sandbox/refusal.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>

int refusal_take(int listener_fd, struct seccomp_notif *out)
{
    struct pollfd waiting = { .fd = listener_fd, .events = POLLIN };

    /* A listener whose sandbox has ended counts as readable too, and receiving would block. */
    if (poll(&waiting, 1, 0) < 0 || !(waiting.revents & POLLIN))
        return waiting.revents & POLLHUP ? -EPIPE : -EAGAIN;
    *out = (struct seccomp_notif){ 0 };
    return ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_RECV, out) < 0 ? -errno : 0;
}

bool refusal_answer(int listener_fd, const struct seccomp_notif *call)
{
    return ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_SEND,
                 &(struct seccomp_notif_resp){ .id = call->id, .error = -EPERM }) == 0;
}
