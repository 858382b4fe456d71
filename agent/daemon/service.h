/* agent/daemon/service.h: what a picketd that is meant to stay does, as a service or by hand. */
#pragma once
#include "agent/daemon/server.h"

/* As server_lock(), but a picketd that `picket` started is first told to leave. Its sandboxes stay
 * confined, and are adopted as after any restart. */
int service_lock(struct server *server, struct error *err);

/* Tells the service manager that the socket serves. With no manager, it does nothing. */
int service_announce(struct error *err);

/* Under a service manager, which starts the next picketd, ends the loop if the cgroup that holds
 * the sandboxes is removed. Returns what to give daemon_unwatch(). */
struct event *service_watch_cgroups(struct daemon *daemon);
