/* agent/daemon/cluster.c: follow the cluster's policies and this node's pods. */
#include "agent/daemon/cluster.h"

void cluster_configure(struct daemon *daemon)
{
    (void)daemon;
}

void cluster_close(struct daemon *daemon)
{
    (void)daemon;
}
