/* agent/daemon/resolver/upstream.h: put one question to the host's name servers. */
#pragma once
#include "agent/daemon/resolver/packet.h"
#include "agent/daemon/resolver/resolver.h"
#include "agent/daemon/resolver/settings.h"

enum {
    UPSTREAM_TURN_MS = 1000,    /* before the next server is asked too */
    UPSTREAM_SILENT_MS = 10000, /* for which a server that did not reply is asked last */
    UPSTREAM_TURNS = 4, /* the C libraries give up after 5 s, and would not hear the SERVFAIL */
};

/* Calls `done` once, and never from within this call, with the reply or with NULL for an outage. */
void upstream_ask(struct resolver *resolver, const struct settings *settings, const ldns_pkt *query,
                  void (*done)(void *context, const ldns_pkt *reply), void *context);
