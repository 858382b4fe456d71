/* agent/daemon/reload.h: a client's request to replace a live sandbox's policy. */
#pragma once
#include "agent/daemon/client.h"

void reload_begin(struct client *client, const ReloadRequest *request);

/* Gives up the client's reload, if it has one that is still being compiled. */
void reload_end(struct client *client);
