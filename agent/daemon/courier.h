/* agent/daemon/courier.h: poll for bundles, and put the good ones in force. */
#pragma once
#include "agent/daemon/daemon.h"

/* Starts, changes or stops as `daemon->config` says. It takes the route out of the configuration,
 * and so must be called before any client is shown a new one. */
void courier_configure(struct daemon *daemon);

void courier_close(struct daemon *daemon);
