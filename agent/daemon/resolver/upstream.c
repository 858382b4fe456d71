/* agent/daemon/resolver/upstream.c: put one question to the host's name servers. */
#include "agent/daemon/resolver/upstream.h"

#include "agent/daemon/resolver/stream.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/scope.h"

/* Each has a socket of its own, and so a port that a forger would have to guess. It stays open
 * while others are asked, in case its server is only slow. */
struct
try {
    struct exchange *exchange;
    union settings_server server;
    struct event *datagrams;
    struct bufferevent *stream;
    uint64_t *silent_until_ms;
    bool was_asked, has_replied, has_failed;
};

struct exchange {
    struct resolver *resolver;
    struct arena arena;
    ldns_pkt *query;
    struct packet_bytes wire;
    struct try tries[SETTINGS_MAX_SERVERS];
    unsigned try_count, next, turns;
    struct event *timer;
    void (*done)(void *context, const ldns_pkt *reply);
    void *context;
};

static void close_try(struct try *try)
{
    if (try->datagrams) {
        const int fd = event_get_fd(try->datagrams);

        event_free(MOVE(try->datagrams, NULL));
        close(fd);
    }
    if (try->stream)
        bufferevent_free(MOVE(try->stream, NULL));
}

static void finish(struct exchange *exchange, const ldns_pkt *reply)
{
    exchange->done(exchange->context, reply);
    for (struct try *try = exchange->tries; try < exchange->tries + exchange->try_count; try++) {
        if (try->was_asked)
            *try->silent_until_ms =
                try->has_replied ? 0 : clock_monotonic_ms() + UPSTREAM_SILENT_MS;
        close_try(try);
    }
    event_free(exchange->timer);
    ldns_pkt_free(exchange->query);
    arena_release(&exchange->arena);
    free(exchange);
}

static socklen_t size_of(const union settings_server *server)
{
    return server->any.sa_family == AF_INET ? sizeof(server->ipv4) : sizeof(server->ipv6);
}

static void on_datagram(int fd, short what, void *context);

static bool send_datagram(struct try *try)
{
    struct exchange *exchange = try->exchange;

    if (!try->datagrams) {
        SCOPED(scope_close)
        int fd = socket(try->server.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

        if (fd < 0 || connect(fd, &try->server.any, size_of(&try->server)) < 0)
            return false;
        try->datagrams = memory_or_abort(event_new(exchange->resolver->loop, MOVE(fd, -1),
                                                   EV_READ | EV_PERSIST, on_datagram, try));
        event_add(try->datagrams, NULL);
    }
    return send(event_get_fd(try->datagrams), exchange->wire.bytes, exchange->wire.size, 0) > 0;
}

/* False once every server has failed. */
static bool ask_next(struct exchange *exchange)
{
    for (unsigned i = 0; i < exchange->try_count; i++) {
        struct try *try = &exchange->tries[exchange->next++ % exchange->try_count];

        try->was_asked = true;
        if (!try->has_failed && (try->stream || send_datagram(try)))
            return true;
        try->has_failed = true;
    }
    return false;
}

static void fail(struct try *try)
{
    close_try(try);
    try->has_failed = true;
    if (!ask_next(try->exchange))
        finish(try->exchange, NULL);
}

/* Returns false, having done nothing more than count it, if it is no reply to our question. */
static bool take_reply(struct try *try, struct packet_bytes message)
{
    struct exchange *exchange = try->exchange;
    SCOPED(packet_free) ldns_pkt *reply = packet_parse(message.bytes, message.size, true);

    if (!reply || !packet_answers(reply, exchange->query)) {
        resolver_report_drop(exchange->resolver, RESOLVER_REPORT__KIND__MALFORMED_REPLY);
        return false;
    }

    const ldns_pkt_rcode code = ldns_pkt_get_rcode(reply);

    try->has_replied = true;
    /* FORMERR goes on to the client, which then asks again without EDNS. */
    if (code != LDNS_RCODE_NOERROR && code != LDNS_RCODE_NXDOMAIN && code != LDNS_RCODE_FORMERR) {
        fail(try);
        return true;
    }

    finish(exchange, reply);
    return true;
}

static void on_stream_data(struct bufferevent *stream, void *context)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct packet_bytes message;

    if (stream_take(&arena, stream, &message) && !take_reply(context, message))
        fail(context);
}

static void on_stream_event(struct bufferevent *stream, short what, void *context)
{
    (void)stream;
    if (!(what & BEV_EVENT_CONNECTED))
        fail(context);
}

static void ask_over_tcp(struct try *try)
{
    close_try(try);
    try->stream = memory_or_abort(bufferevent_socket_new(
        try->exchange->resolver->loop, -1, BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS));
    bufferevent_setcb(try->stream, on_stream_data, NULL, on_stream_event, try);
    bufferevent_enable(try->stream, EV_READ);
    stream_put(try->stream, try->exchange->wire);
    if (bufferevent_socket_connect(try->stream, &try->server.any, (int)size_of(&try->server)) < 0)
        fail(try);
}

static void on_datagram(int fd, short what, void *context)
{
    struct try *try = context;
    uint8_t bytes[PACKET_MAX];
    const ssize_t size = recv(fd, bytes, sizeof(bytes), 0);

    (void)what;
    if (size < 0 && errno != EAGAIN)
        fail(try);
    /* By its header alone, since a truncated reply may end in the middle of a record. */
    else if (size >= LDNS_HEADER_SIZE && LDNS_TC_WIRE(bytes) &&
             LDNS_ID_WIRE(bytes) == ldns_pkt_id(try->exchange->query))
        ask_over_tcp(try);
    else if (size >= 0)
        take_reply(try, (struct packet_bytes){ bytes, (size_t)size });
}

static void on_turn(int fd, short what, void *context)
{
    struct exchange *exchange = context;

    (void)fd;
    (void)what;
    if (exchange->wire.size == 0 || exchange->turns++ == UPSTREAM_TURNS || !ask_next(exchange))
        finish(exchange, NULL);
    else
        event_add(exchange->timer,
                  &(struct timeval){ UPSTREAM_TURN_MS / 1000, UPSTREAM_TURN_MS % 1000 * 1000L });
}

void upstream_ask(struct resolver *resolver, const struct settings *settings, const ldns_pkt *query,
                  void (*done)(void *context, const ldns_pkt *reply), void *context)
{
    struct exchange *exchange = memory_or_abort(malloc(sizeof(*exchange)));
    const uint64_t now_ms = clock_monotonic_ms();

    *exchange = (struct exchange){ .resolver = resolver,
                                   .query = packet_for_upstream(query),

                                   .done = done,
                                   .context = context,
                                   .timer = memory_or_abort(
                                       evtimer_new(resolver->loop, on_turn, exchange)) };
    if (exchange->query)
        exchange->wire = packet_encode(&exchange->arena, exchange->query);
    /* In their order, since the first may know names that the others do not. */
    for (int silent = false; silent <= true; silent++)
        for (unsigned i = 0; i < settings->server_count; i++)
            if ((resolver->silent_until_ms[i] > now_ms) == silent)
                exchange->tries[exchange->try_count++] =
                    (struct try){ .exchange = exchange,
                                  .server = settings->servers[i],
                                  .silent_until_ms = &resolver->silent_until_ms[i] };
    event_active(exchange->timer, EV_TIMEOUT, 0);
}
