/* agent/daemon/history.h: send a user the logged events of their own sandboxes. */
#pragma once
#include "agent/daemon/client.h"

/* Returns at once. The events follow as fast as the client reads them. `query` must last as long as
 * the client does. */
void history_serve(struct client *client, EventQuery *query);
