/* agent/daemon/trial.h: send a test event to each exporter, and tell the client how it fared. */
#pragma once
#include "agent/daemon/client.h"

void trial_begin(struct client *client);

/* Ends the client's trial, if it has one. */
void trial_end(struct client *client);
