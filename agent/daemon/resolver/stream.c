/* agent/daemon/resolver/stream.c: DNS over TCP, where each message follows its 16-bit length. */
#include "agent/daemon/resolver/stream.h"

#include <event2/buffer.h>

#include "base/arena.h"

bool stream_take(struct arena *arena, struct bufferevent *stream, struct packet_bytes *out)
{
    struct evbuffer *input = bufferevent_get_input(stream);
    uint16_t size_be = 0;

    if (evbuffer_copyout(input, &size_be, sizeof(size_be)) != sizeof(size_be) ||
        evbuffer_get_length(input) < sizeof(size_be) + ntohs(size_be))
        return false;
    *out = (struct packet_bytes){ arena_alloc(arena, ntohs(size_be)), ntohs(size_be) };
    evbuffer_drain(input, sizeof(size_be));
    evbuffer_remove(input, out->bytes, out->size);
    return true;
}

void stream_put(struct bufferevent *stream, struct packet_bytes message)
{
    const uint16_t size_be = htons((uint16_t)message.size);

    bufferevent_write(stream, &size_be, sizeof(size_be));
    bufferevent_write(stream, message.bytes, message.size);
}
