/* agent/daemon/resolver/lookup.h: decide what becomes of one query. */
#pragma once
#include "agent/daemon/resolver/packet.h"
#include "agent/daemon/resolver/resolver.h"

struct lookup_client {
    bool is_tcp;
    uint16_t port;
    /* Called once, at once or later. A size of 0 is no reply. */
    void (*reply)(void *context, struct packet_bytes reply);
    void *context;
};

void lookup_start(struct resolver *resolver, struct packet_bytes query,
                  struct lookup_client client);
