/* agent/daemon/heartbeat.h: log what this host runs, at intervals and when it changes. */
#pragma once
#include "agent/daemon/daemon.h"

/* Starts, changes or stops as `daemon->config` says. */
void heartbeat_configure(struct daemon *daemon);

void heartbeat_close(struct daemon *daemon);
