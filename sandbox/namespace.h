/* sandbox/namespace.h: see the files and the network that a client sees. */
#pragma once

/* Returns 0, or -1 with errno. It makes only system calls, so a child of cgroup_fork() may use
 * it. A directory in place of the mount namespace becomes the root. */
int namespace_enter(int mount_namespace_fd, int network_namespace_fd);
