/* agent/daemon/export.h: the exporters and the metrics, all together. */
#pragma once
#include "agent/daemon/daemon.h"

/* Makes the followers match `daemon->exports`. The log must be open. No process starts before the
 * next tick, since host_open() looks whether we are alone in our cgroup. */
void export_configure(struct daemon *daemon);

void export_tick(struct daemon *daemon);

/* Whether events wait for a destination that is not known to be failing. While the log is open,
 * heartbeats do not count: with a slow destination they would keep an idle picketd for ever. */
bool export_has_work(const struct daemon *daemon);

/* For after the log is closed. Gives what waits a moment to be sent, and then ends them all. */
void export_close(struct daemon *daemon);
