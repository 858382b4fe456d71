/* agent/cli/supervisor.h: reach picketd. */
#pragma once
#include <stddef.h>

#include "protocol/channel.h"

/* A picketd that is just leaving hangs up with no reply. A request is made this many times. */
enum { SUPERVISOR_TRIES = 5 };
#define SUPERVISOR_SILENT "picketd keeps hanging up without a reply; see its log"

/* Connects, starting a supervisor if none runs and we are root, and sends `request`. That picketd
 * has hung up is no failure here, since its reason may be waiting to be read. */
int supervisor_ask(Message *request, const int *fds, size_t fd_count, struct channel *out,
                   struct error *err);

/* For a request that gets one reply. A failure's text becomes the error. */
int supervisor_call(struct arena *arena, Message *request, Message__BodyCase expected,
                    Message **out, struct error *err);
