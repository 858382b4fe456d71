/* agent/daemon/status.h: say what this host runs. */
#pragma once
#include "agent/daemon/client.h"

enum { STATUS_BRIEF_POLICIES = 16, STATUS_BRIEF_NAME_BYTES = 64, STATUS_BRIEF_TEXT_BYTES = 400 };

/* Of bounded size: every user's sandboxes are counted and none listed, only the first policies for
 * containers are listed, and texts are cut. It points into the daemon's state, and so lasts only
 * until that changes. */
HostStatus *status_in_brief(struct arena *arena, struct daemon *daemon);

/* Each dismisses the client. Only root is told of other users' sandboxes. */
void status_serve(struct client *client);
void status_serve_host_policies(struct client *client);
