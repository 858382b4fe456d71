/* agent/daemon/exporter/serve_metrics.c: count what the log gains, and answer GET /metrics. */
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>

#include "agent/daemon/exporter/host_figures.h"
#include "agent/daemon/exporter/roles.h"
#include "base/scope.h"
#include "exporters/metrics.h"

enum { CLIENT_PATIENCE_S = 10, MAX_HEADER_BYTES = 16 * 1024, FULL_PAUSE_US = 100000 };

struct scribe {
    struct channel *channel;
    struct event_base *loop;
    struct metrics metrics;
    struct arena order_arena; /* `metrics.exporters` and `metrics.host` are in it */
    struct error *err;
};

static void on_scrape(struct evhttp_request *request, void *context)
{
    const struct scribe *scribe = context;
    SCOPED(scope_free) char *text = NULL;
    size_t size = 0;
    FILE *out = memory_or_abort(open_memstream(&text, &size));

    metrics_print(&scribe->metrics, out);
    fclose(out);
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      "text/plain; version=0.0.4; charset=utf-8");
    evbuffer_add(evhttp_request_get_output_buffer(request), text, size);
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static void take_standings(struct scribe *scribe, const ExportOrder *order, uint64_t next_seq)
{
    struct metrics_exporter *exporters =
        arena_alloc(&scribe->order_arena, order->n_standings * sizeof(*exporters));

    for (size_t i = 0; i < order->n_standings; i++) {
        const ExportStanding *standing = order->standings[i];
        const uint64_t reached = standing->next_seq ?: 1;

        exporters[i] =
            (struct metrics_exporter){ .name = standing->name,
                                       .type = standing->type,
                                       .up = !standing->is_failing,
                                       .lag = next_seq > reached ? next_seq - reached : 0,
                                       .sent = standing->tally->sent,
                                       .removed = standing->tally->removed,
                                       .damaged = standing->tally->damaged,
                                       .rejected = standing->tally->rejected,
                                       .failures = standing->tally->failures };
    }
    scribe->metrics.exporters = exporters;
    scribe->metrics.exporter_count = order->n_standings;
    scribe->metrics.host = host_figures_of(&scribe->order_arena, order->status);
    scribe->metrics.sandboxes = order->sandboxes;
    scribe->metrics.is_log_failing = order->is_log_failing;
    scribe->metrics.unlogged_count = order->unlogged_count;
    scribe->metrics.last_seq = next_seq ? next_seq - 1 : 0;
}

static int report_done(const struct scribe *scribe, const struct feed_place *place)
{
    ExportReport report = EXPORT_REPORT__INIT;
    ExportTally tally = EXPORT_TALLY__INIT;

    report.tally = &tally;
    report.is_done = true;
    return role_report(scribe->channel, place, &report, scribe->err);
}

static int obey_order(struct scribe *scribe)
{
    ExportOrder *order = NULL;
    struct feed feed = { 0 };

    arena_release(&scribe->order_arena);
    scribe->metrics.exporter_count = 0;
    scribe->metrics.host = NULL;
    if (role_take_order(scribe->channel, &scribe->order_arena, &feed, &order, scribe->err) < 0)
        return error_result(scribe->err);
    for (int more = 1; more;) {
        SCOPED(feed_release) struct feed_load load = { 0 };

        more = feed_read(&feed, &load, scribe->err);
        if (more < 0)
            return more;
        for (size_t i = 0; i < load.count; i++)
            metrics_count(&scribe->metrics, load.parcels[i].event);
    }
    scribe->metrics.unread_count += feed.place.removed_count + feed.place.damaged_count;
    take_standings(scribe, order, feed.place.next_seq);
    return report_done(scribe, &feed.place);
}

static void on_order(int fd, short what, void *context)
{
    struct scribe *scribe = context;

    (void)fd;
    (void)what;
    if (obey_order(scribe) < 0)
        event_base_loopbreak(scribe->loop);
}

/* With every descriptor taken, the listener stays readable, and the loop would spin. */
static void on_full(struct evconnlistener *listener, void *context)
{
    (void)listener;
    (void)context;
    usleep(FULL_PAUSE_US);
}

static int listen_at(struct scribe *scribe, const char *text)
{
    const unsigned options = LEV_OPT_REUSEABLE | LEV_OPT_CLOSE_ON_EXEC;
    struct sockaddr_storage address;
    int size = sizeof(address);

    if (evutil_parse_sockaddr_port(text, (struct sockaddr *)&address, &size) < 0)
        return error_set(scribe->err, EINVAL, "%s is no address", text);

    struct evconnlistener *listener = evconnlistener_new_bind(scribe->loop, NULL, NULL, options, -1,
                                                              (struct sockaddr *)&address, size);

    if (!listener)
        return error_set(scribe->err, errno, "cannot listen at %s: %m", text);

    struct evhttp *http = memory_or_abort(evhttp_new(scribe->loop));

    evconnlistener_set_error_cb(listener, on_full);
    memory_or_abort(evhttp_bind_listener(http, listener));
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET);
    evhttp_set_timeout(http, CLIENT_PATIENCE_S);
    evhttp_set_max_headers_size(http, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_cb(http, "/metrics", on_scrape, scribe);
    return 0;
}

int role_serve_metrics(struct arena *arena, struct channel *channel, const ExportJob *job,
                       struct error *err)
{
    struct scribe *scribe = ARENA_NEW(arena, struct scribe);

    *scribe = (struct scribe){ channel, memory_or_abort(event_base_new()), .err = err };
    /* The first order comes before the first scrape, which would otherwise be told of nothing. */
    if (listen_at(scribe, job->metrics) < 0 || role_settle(err) < 0 ||
        report_done(scribe, NULL) < 0 || obey_order(scribe) < 0)
        return error_result(err);
    event_add(memory_or_abort(
                  event_new(scribe->loop, channel->fd, EV_READ | EV_PERSIST, on_order, scribe)),
              NULL);
    error_describe(err, EIO, "its event loop failed");
    event_base_dispatch(scribe->loop);
    return error_result(err);
}
