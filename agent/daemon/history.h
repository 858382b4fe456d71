/* agent/daemon/history.h: send a user the logged events of their own sandboxes. */
#pragma once
#include "agent/daemon/client.h"

void history_serve(struct client *client, const EventQuery *query);
