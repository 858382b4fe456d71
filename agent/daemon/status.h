/* agent/daemon/status.h: say what this host runs. */
#pragma once
#include "agent/daemon/client.h"

/* With the sandboxes counted, and not listed. It points into the daemon's state, and so lasts only
 * until that changes. */
HostStatus *status_of_host(struct arena *arena, struct daemon *daemon);

/* Each dismisses the client. Only root is told of other users' sandboxes. */
void status_serve(struct client *client);
void status_serve_host_policies(struct client *client);
