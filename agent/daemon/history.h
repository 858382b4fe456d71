/* agent/daemon/history.h: send a user the logged events of their own sandboxes. */
#pragma once
#include "agent/daemon/client.h"

/* Returns at once. The events follow as fast as the client reads them, and then `finished`. */
void history_serve(struct client *client, const EventQuery *query);
