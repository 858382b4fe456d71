/* agent/daemon/resolver/serve.h: take a sandbox's queries, over UDP and TCP. */
#pragma once
#include "agent/daemon/resolver/resolver.h"

/* Serves a non-blocking socket that is bound or listening, for as long as the process lives. */
void serve_socket(struct resolver *resolver, int fd);
