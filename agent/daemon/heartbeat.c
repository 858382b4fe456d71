/* agent/daemon/heartbeat.c: log what this host runs, at intervals and when it changes. */
#include "agent/daemon/heartbeat.h"

#include <inttypes.h>
#include <string.h>

#include "agent/daemon/journal.h"
#include "agent/daemon/status.h"
#include "base/clock.h"
#include "base/scope.h"
#include "config/heartbeat_key.h"
#include "protocol/status_json.h"
#include "sandbox/record.h"

/* Looking, unlike being told, misses no change, and makes one event of a burst. */
enum { LOOK_EVERY_MS = 1000, DEFAULT_EVERY_MS = 5 * 60 * 1000 };

struct heartbeat {
    struct event *timer;
    struct arena arena;

    /* Of the last one. There has been none while `told` is empty. */
    ProtobufCBinaryData told;
    uint64_t every_ms, last_ms;
};

static uint64_t interval_ms(const struct daemon *daemon)
{
    return daemon->local->heartbeat_ms ?: DEFAULT_EVERY_MS;
}

static FeedStatus *news_of_feed(struct arena *arena, const FeedStatus *feed)
{
    if (!feed)
        return NULL;

    FeedStatus *news = arena_copy(arena, feed, sizeof(*feed));

    news->contact_ns = news->failure_count = 0;
    /* Its wording may differ with each try. */
    news->problem = feed->problem[0] ? "some" : "";
    return news;
}

/* Without what changes in the ordinary course of things. */
static ProtobufCBinaryData news_of(struct arena *arena, HostStatus status)
{
    status.bundle = news_of_feed(arena, status.bundle);
    status.cluster = news_of_feed(arena, status.cluster);
    status.sandbox_count = 0;
    return record_pack(arena, &status.base);
}

static const char *summary_of(struct arena *arena, const HostStatus *status)
{
    const char *text = arena_printf(
        arena, "Picket %s, %s engine, config %.12s, %" PRIu32 " sandbox%s", status->version,
        status->engine[0] ? status->engine : "no", status->config_sha256, status->sandbox_count,
        status->sandbox_count == 1 ? "" : "es");

    if (status->lagging_count > 0)
        text = arena_printf(arena, "%s, %" PRIu32 " lagging", text, status->lagging_count);
    if (status->unenforceable_count > 0)
        text = arena_printf(arena, "%s, a host policy cannot be enforced", text);
    if (status->refused_count > 0)
        text = arena_printf(arena, "%s, %" PRIu32 " of the cluster's policies refused", text,
                            status->refused_count);
    return arena_printf(arena, "%s%s%s%s", text, status->awaited[0] ? ", nothing may start" : "",
                        status->bundle && status->bundle->problem[0] ? ", bundle failing" : "",
                        status->cluster && status->cluster->problem[0] ? ", cluster failing" : "");
}

/* With no owner, so that only root reads it. */
static void beat(struct arena *arena, struct daemon *daemon, const HostStatus *status,
                 const char *reason)
{
    SCOPED(json_release) cJSON *facts = memory_or_abort(cJSON_CreateObject());

    status_json_add_host(facts, status);
    cJSON_AddNumberToObject(facts, "every_s", (double)interval_ms(daemon) / CLOCK_MS_PER_S);

    SCOPED(scope_free) char *json = memory_or_abort(cJSON_PrintUnformatted(facts));
    struct audit_event event = { .kind = EVENT_LIFECYCLE,
                                 .op = "heartbeat",
                                 .reason = reason,
                                 .count = 1,
                                 .engine = status->engine[0] ? status->engine : NULL,
                                 .bundle_version = status->bundle ? status->bundle->version : 0,
                                 .detail = summary_of(arena, status),
                                 .heartbeat = json };

    journal_append(arena, daemon, &event);
}

/* NULL if none is due. */
static const char *reason_for(const struct daemon *daemon, ProtobufCBinaryData news)
{
    const struct heartbeat *heartbeat = daemon->heartbeat;

    if (heartbeat->told.len == 0)
        return "start";
    if (interval_ms(daemon) != heartbeat->every_ms || news.len != heartbeat->told.len ||
        memcmp(news.data, heartbeat->told.data, news.len) != 0)
        return "change";
    /* By the nearest look, or each interval could be one look too long. */
    return clock_monotonic_ms() + LOOK_EVERY_MS / 2 >= heartbeat->last_ms + heartbeat->every_ms
               ? "interval"
               : NULL;
}

static void look(struct daemon *daemon)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct heartbeat *heartbeat = daemon->heartbeat;
    const HostStatus *status = status_in_brief(&arena, daemon);
    const ProtobufCBinaryData news = news_of(&arena, *status);
    const char *reason = reason_for(daemon, news);

    /* One that cannot be logged waits, since it would count as a lost event. */
    if (!reason || journal_health(daemon).problem)
        return;
    beat(&arena, daemon, status, reason);
    if (journal_health(daemon).problem)
        return;
    arena_release(&heartbeat->arena);
    heartbeat->told =
        (ProtobufCBinaryData){ news.len, arena_copy(&heartbeat->arena, news.data, news.len) };
    heartbeat->every_ms = interval_ms(daemon);
    heartbeat->last_ms = clock_monotonic_ms();
}

static void on_timer(int fd, short what, void *context)
{
    (void)fd;
    (void)what;
    look(context);
}

/* One that is beating goes on when the last policy is taken away, which is drift too. */
static bool is_wanted(const struct daemon *daemon)
{
    const HostConfig *local = daemon->local;

    if (local->heartbeat_ms > 0)
        return local->heartbeat_ms != HEARTBEAT_KEY_OFF;
    return daemon->heartbeat || local->n_host_policies > 0 || local->n_containers > 0 ||
           local->bundle || local->cluster;
}

void heartbeat_configure(struct daemon *daemon)
{
    if (!is_wanted(daemon)) {
        heartbeat_close(daemon);
        return;
    }
    if (!daemon->heartbeat) {
        daemon->heartbeat = memory_or_abort(calloc(1, sizeof(*daemon->heartbeat)));
        daemon->heartbeat->timer =
            memory_or_abort(event_new(daemon->loop, -1, EV_PERSIST, on_timer, daemon));
        event_add(daemon->heartbeat->timer,
                  &(struct timeval){ .tv_sec = LOOK_EVERY_MS / CLOCK_MS_PER_S });
    }
    look(daemon);
}

void heartbeat_close(struct daemon *daemon)
{
    if (!daemon->heartbeat)
        return;
    daemon_unwatch(&daemon->heartbeat->timer);
    arena_release(&daemon->heartbeat->arena);
    free(MOVE(daemon->heartbeat, NULL));
}
