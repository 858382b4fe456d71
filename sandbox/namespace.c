/* sandbox/namespace.c: see the files and the network that a client sees. */
#include "sandbox/namespace.h"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

int namespace_enter(int mount_namespace_fd, int network_namespace_fd)
{
    struct stat ours, theirs;

    if (stat("/proc/self/ns/mnt", &ours) < 0 || fstat(mount_namespace_fd, &theirs) < 0)
        return -1;
    if (S_ISDIR(theirs.st_mode))
        return fchdir(mount_namespace_fd) ?: chroot(".") ?: setns(network_namespace_fd, CLONE_NEWNET);
    /* Entering even our own would lead out of a chroot that we share with the client. */
    if (ours.st_ino != theirs.st_ino && setns(mount_namespace_fd, CLONE_NEWNS) < 0)
        return -1;
    return setns(network_namespace_fd, CLONE_NEWNET);
}
