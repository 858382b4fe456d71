/* agent/daemon/resolver/serve.c: take a sandbox's queries, over UDP and TCP. */
#include "agent/daemon/resolver/serve.h"

#include <event2/buffer.h>

#include "agent/daemon/resolver/lookup.h"
#include "agent/daemon/resolver/stream.h"
#include "base/arena.h"
#include "base/scope.h"

enum { IDLE_S = 10, MAX_UNREAD = 4 * PACKET_MAX };

/* The port lies at the same place in an IPv4 address. */
struct sender {
    int fd;
    struct sockaddr_in6 address;
    socklen_t size;
};

struct connection {
    struct resolver *resolver;
    struct bufferevent *stream; /* NULL once it has failed */
    uint16_t port;
    unsigned holders; /* its unanswered queries, and whoever is reading it */
    bool has_ended;
};

static void reply_to_sender(void *context, struct packet_bytes reply)
{
    struct sender *sender = context;

    if (reply.size > 0)
        sendto(sender->fd, reply.bytes, reply.size, 0, (struct sockaddr *)&sender->address,
               sender->size);
    free(sender);
}

static void on_datagram(int fd, short what, void *context)
{
    struct sender sender = { .fd = fd, .size = sizeof(sender.address) };
    uint8_t bytes[PACKET_MAX];
    const ssize_t size =
        recvfrom(fd, bytes, sizeof(bytes), 0, (struct sockaddr *)&sender.address, &sender.size);

    (void)what;
    if (size < 0)
        return;

    struct sender *kept = memcpy(memory_or_abort(malloc(sizeof(sender))), &sender, sizeof(sender));

    lookup_start(
        context, (struct packet_bytes){ bytes, (size_t)size },
        (struct lookup_client){ false, ntohs(sender.address.sin6_port), reply_to_sender, kept });
}

static void drop(struct connection *connection)
{
    if (connection->stream)
        bufferevent_free(MOVE(connection->stream, NULL));
    connection->has_ended = true;
}

/* A client may close its side and still wait for its answers. */
static void settle(struct connection *connection)
{
    if (!connection->has_ended || connection->holders > 0 ||
        (connection->stream && evbuffer_get_length(bufferevent_get_output(connection->stream)) > 0))
        return;
    drop(connection);
    connection->resolver->connection_count--;
    free(connection);
}

static void reply_on_connection(void *context, struct packet_bytes reply)
{
    struct connection *connection = context;

    if (connection->stream && reply.size > 0 &&
        evbuffer_get_length(bufferevent_get_output(connection->stream)) < MAX_UNREAD)
        stream_put(connection->stream, reply);
    else
        drop(connection);
    connection->holders--;
    settle(connection);
}

static void on_stream_data(struct bufferevent *stream, void *context)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct connection *connection = context;

    connection->holders++;
    for (struct packet_bytes query; connection->stream && stream_take(&arena, stream, &query);) {
        connection->holders++;
        lookup_start(
            connection->resolver, query,
            (struct lookup_client){ true, connection->port, reply_on_connection, connection });
    }
    connection->holders--;
    settle(connection);
}

static void on_stream_drained(struct bufferevent *stream, void *context)
{
    (void)stream;
    settle(context);
}

static void on_stream_event(struct bufferevent *stream, short what, void *context)
{
    struct connection *connection = context;

    if (evbuffer_get_length(bufferevent_get_input(stream)) > 0 && !connection->has_ended)
        resolver_report_drop(connection->resolver, RESOLVER_REPORT__KIND__MALFORMED_QUERY);
    connection->has_ended = true;
    if (!(what & BEV_EVENT_EOF))
        drop(connection);
    settle(connection);
}

static void on_connection(int listener_fd, short what, void *context)
{
    const struct timeval idle = { .tv_sec = IDLE_S };
    struct resolver *resolver = context;
    struct sender sender = { .size = sizeof(sender.address) };
    SCOPED(scope_close)
    int fd = accept4(listener_fd, (struct sockaddr *)&sender.address, &sender.size,
                     SOCK_NONBLOCK | SOCK_CLOEXEC);

    (void)what;
    if (fd < 0)
        return;
    if (resolver->connection_count == RESOLVER_MAX_CONNECTIONS) {
        resolver_report_drop(resolver, RESOLVER_REPORT__KIND__TOO_MANY);
        return;
    }

    struct connection *connection = memory_or_abort(malloc(sizeof(*connection)));

    *connection = (struct connection){ .resolver = resolver,
                                       .port = ntohs(sender.address.sin6_port),
                                       .stream = memory_or_abort(bufferevent_socket_new(
                                           resolver->loop, MOVE(fd, -1), BEV_OPT_CLOSE_ON_FREE)) };
    resolver->connection_count++;
    bufferevent_setcb(connection->stream, on_stream_data, on_stream_drained, on_stream_event,
                      connection);
    bufferevent_set_timeouts(connection->stream, &idle, &idle);
    bufferevent_enable(connection->stream, EV_READ);
}

void serve_socket(struct resolver *resolver, int fd)
{
    int type = 0;
    socklen_t size = sizeof(type);

    getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size);
    event_add(
        memory_or_abort(event_new(resolver->loop, fd, EV_READ | EV_PERSIST,
                                  type == SOCK_STREAM ? on_connection : on_datagram, resolver)),
        NULL);
}
