/* agent/daemon/cluster.h: follow the cluster's policies and this node's pods. */
#pragma once
#include "agent/daemon/daemon.h"

/* Starts, changes or stops as `daemon->config` says. */
void cluster_configure(struct daemon *daemon);

void cluster_close(struct daemon *daemon);
