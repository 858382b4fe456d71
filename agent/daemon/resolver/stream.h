/* agent/daemon/resolver/stream.h: DNS over TCP, where each message follows its 16-bit length. */
#pragma once
#include <event2/bufferevent.h>

#include "agent/daemon/resolver/packet.h"

/* Takes the next message, if all of it has come. */
bool stream_take(struct arena *arena, struct bufferevent *stream, struct packet_bytes *out);
void stream_put(struct bufferevent *stream, struct packet_bytes message);
