/* agent/daemon/run_attach.h: the requests about what someone else starts. Each is root's alone, and
 * answers the client. */
#pragma once
#include "agent/daemon/client.h"

void attach_begin(struct client *client, const AttachRequest *request);
void attach_admit(struct client *client, Target *target);
void attach_detach(struct client *client, const Target *target);
void attach_survey(struct client *client);

/* The end of attach_admit(), once all is known that will be. `gap` says why the cluster has not
 * told more, or is NULL. */
void attach_decide(struct client *client, const Target *target, const char *gap);
