/* agent/daemon/run_attach.h: the requests about what someone else starts. Each is root's alone, and
 * answers the client. */
#pragma once
#include "agent/daemon/client.h"

void attach_begin(struct client *client, const AttachRequest *request);
void attach_admit(struct client *client, const Target *target);
void attach_detach(struct client *client, const Target *target);
void attach_survey(struct client *client);
