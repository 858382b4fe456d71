/* agent/daemon/peer.h: who is at the other end of a connection, by the kernel's word alone. */
#pragma once
#include "sandbox/plan.pb-c.h"
#include "sandbox/state.pb-c.h"

struct arena;
struct error;

struct peer {
    int pid;
    Identity *identity;
    const char *cgroup; /* its directory in the v2 tree */
    int mount_namespace_fd, network_namespace_fd;
};

#define PEER_NONE ((struct peer){ .mount_namespace_fd = -1, .network_namespace_fd = -1 })

/* Refuses a peer that is inside a sandbox or a container. `*out` starts as PEER_NONE, and is to be
 * closed whatever the result. */
int peer_identify(struct arena *arena, int socket_fd, const CgroupHome *cgroups, struct peer *out,
                  struct error *err);
void peer_close(struct peer *peer);

/* Adds the peer's resource limits and priority. */
int peer_bequeath(struct arena *arena, const struct peer *peer, Launch *launch, struct error *err);
