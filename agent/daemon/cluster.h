/* agent/daemon/cluster.h: follow the cluster's policies and this node's pods. */
#pragma once
#include "agent/daemon/client.h"

/* Starts, changes or stops as `daemon->config` says. */
void cluster_configure(struct daemon *daemon);

void cluster_close(struct daemon *daemon);

/* Calls attach_decide() for a pod's container: at once, or when the cluster has told what the
 * answer turns on, or has failed to. `target` is in the client's arena. */
void cluster_admit(struct client *client, Target *target);

/* So that a container that soon ends is not reported as uncovered. */
void cluster_note_covered(struct daemon *daemon, const Target *target);
