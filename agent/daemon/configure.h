/* agent/daemon/configure.h: have the host's configuration read, and keep the last good one. */
#pragma once
#include "agent/daemon/daemon.h"

/* Waits for the answer. On success `daemon->config` is set. */
int configure_open(struct daemon *daemon, struct error *err);

/* The polling for bundles, the watch on a cluster and the heartbeat. They need an open host. */
void configure_services(struct daemon *daemon);
void configure_stop_services(struct daemon *daemon);

/* Returns at once. The outcome goes to stderr and to the log. */
void configure_reload(struct daemon *daemon);

void configure_close(struct daemon *daemon);
