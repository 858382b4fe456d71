/* agent/daemon/heartbeat.c: log what this host runs, at intervals. */
#include "agent/daemon/heartbeat.h"

void heartbeat_configure(struct daemon *daemon)
{
    (void)daemon;
}

void heartbeat_close(struct daemon *daemon)
{
    (void)daemon;
}
