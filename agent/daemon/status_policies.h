/* agent/daemon/status_policies.h: the policies in force, as a status lists them. */
#pragma once
#include "agent/daemon/daemon.h"
#include "protocol/status.pb-c.h"

/* Fills in both lists, their counts and `config_sha256`. They point into the configuration. */
void status_policies_add(struct arena *arena, const struct daemon *daemon, HostStatus *status);
