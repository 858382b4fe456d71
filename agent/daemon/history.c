/* agent/daemon/history.c: send a user the logged events of their own sandboxes. */
#include "agent/daemon/history.h"

#include <event2/buffer.h>
#include <inttypes.h>
#include <string.h>

#include "audit/glance.h"
#include "audit/reader.h"
#include "base/json.h"
#include "base/scope.h"

enum {
    /* A timer and not inotify, whose instances are few and would all be counted against root. */
    FOLLOW_PAUSE_US = 100000,
    STEPS_A_MEASURE = 64,
    PERMILLE = 1000,
};

/* In the client's arena. It holds nothing else, so the client may be freed at any time. */
struct history {
    struct client *client;
    EventQuery *query;
    HistoryStatus status;
    struct reader reader;
    const char *mark; /* text that every line of this user's has */
    uint64_t step_count;
    bool is_skipping; /* lines that the client has already */
};

static bool is_owned(const struct history *history, const char *line)
{
    if (!strstr(line, history->mark))
        return false;

    SCOPED(json_release) cJSON *event = cJSON_Parse(line);

    return json_number(event, "owner") == history->client->peer.identity->uid;
}

static void send_line(void *context, const char *json)
{
    struct history *history = context;
    EventLine line = EVENT_LINE__INIT;

    line.json = (char *)json;
    if (history->is_skipping) {
        const uint64_t seq = GLANCE_NUMBER(json, "seq");

        history->is_skipping = seq < history->query->after_seq;
        if (seq <= history->query->after_seq)
            return;
    }
    if (history->client->peer.identity->uid == 0 || is_owned(history, json))
        client_send(history->client, CHANNEL_MESSAGE(EVENT, event, &line));
    else if (GLANCE_IS(json, "kind", "loss") && !GLANCE(json, "owner"))
        history->status.unowned_loss_count += GLANCE_NUMBER(json, "count");
}

static void send_status(struct history *history)
{
    const struct reader *reader = &history->reader;
    HistoryStatus *now = &history->status, *sent = history->query->status;
    uint64_t done_bytes, bytes;

    if (!now->is_caught_up && history->step_count++ % STEPS_A_MEASURE == 0) {
        reader_measure(reader, &done_bytes, &bytes);
        now->permille = (uint32_t)(done_bytes * PERMILLE / (bytes ?: 1));
    }
    now->is_caught_up |= reader->is_done;
    now->has_dropped_oldest |= reader->segment > 0 && reader->first_segment > 1;
    if (history->query->after_seq == 0)
        now->dropped_until_ns = reader->dropped_until_ns;
    now->damaged_count = reader->damaged_count;
    now->missed_count = reader->missed_count;
    if (!sent ||
        (now->permille == sent->permille && now->is_caught_up == sent->is_caught_up &&
         now->damaged_count == sent->damaged_count && now->missed_count == sent->missed_count))
        return;

    EventQuery reply = EVENT_QUERY__INIT;

    sent->permille = now->permille;
    sent->is_caught_up = now->is_caught_up;
    sent->damaged_count = now->damaged_count;
    sent->missed_count = now->missed_count;
    reply.status = now;
    client_send(history->client, CHANNEL_MESSAGE(EVENTS, events, &reply));
}

static int step(struct history *history, struct error *err)
{
    struct reader *reader = &history->reader;

    if ((reader->is_done && reader_resume(reader, err) < 0) ||
        reader_step(reader, send_line, history, err) < 0)
        return error_result(err);
    /* The client's last line was in a log that has since been replaced. */
    if (reader->is_done && MOVE(history->is_skipping, false))
        *reader = (struct reader){ .directory = reader->directory };
    send_status(history);
    return 0;
}

static void on_turn(int fd, short what, void *context);

/* In place of the client's own watch for a hang-up, so that it ends with the client. */
static void await_turn(struct history *history)
{
    struct client *client = history->client;
    const bool is_idle = history->reader.is_done;

    daemon_unwatch(&client->readable);
    client->readable = memory_or_abort(event_new(client->daemon->loop, client->channel.fd,
                                                 EV_READ | EV_PERSIST | (is_idle ? 0 : EV_WRITE),
                                                 on_turn, history));
    event_add(client->readable, is_idle ? &(struct timeval){ .tv_usec = FOLLOW_PAUSE_US } : NULL);
}

/* One batch for each turn of the loop, and none while the last is still waiting to go out. */
static void on_turn(int fd, short what, void *context)
{
    struct history *history = context;
    struct client *client = history->client;
    const bool was_done = history->reader.is_done;
    Finished finished = FINISHED__INIT;
    struct error err;

    (void)fd;
    if (what & EV_READ)
        client_free(client);
    else if (evbuffer_get_length(client->backlog) > 0)
        return;
    else if (step(history, &err) < 0)
        client_refuse(client, err.text);
    else if (history->reader.is_done && !history->query->follow)
        client_dismiss(client, CHANNEL_MESSAGE(FINISHED, finished, &finished));
    else if (history->reader.is_done != was_done)
        await_turn(history);
}

void history_serve(struct client *client, EventQuery *query)
{
    struct history *history = ARENA_NEW(&client->arena, struct history);
    struct error err;

    *history = (struct history){
        .client = client,
        .query = query,
        .status = HISTORY_STATUS__INIT,
        .reader = { .directory = client->daemon->layout.audit_dir },
        .mark = arena_printf(&client->arena, "\"owner\":%" PRIu32, client->peer.identity->uid),
        .is_skipping = query->after_seq > 0,
    };
    if (reader_seek(&history->reader, query->after_seq, &err) < 0)
        client_refuse(client, err.text);
    else
        await_turn(history);
}
