/* agent/daemon/courier.h: poll for bundles, and put the good ones in force. */
#pragma once
#include "agent/daemon/daemon.h"

/* Starts, changes or stops as `daemon->config` says. */
void courier_configure(struct daemon *daemon);

void courier_close(struct daemon *daemon);
