/* agent/daemon/history.c: send a user the logged events of their own sandboxes. */
#include "agent/daemon/history.h"

void history_serve(struct client *client, const EventQuery *query)
{
    (void)query;
    client_refuse(client, "picketd keeps no log");
}
