/* agent/daemon/history.c: send a user the logged events of their own sandboxes. */
#include "agent/daemon/history.h"

#include <event2/buffer.h>
#include <inttypes.h>
#include <string.h>

#include "audit/reader.h"
#include "base/json.h"
#include "base/scope.h"

/* In the client's arena. It holds nothing else, so the client may be freed at any time. */
struct history {
    struct client *client;
    struct reader reader;
    const char *mark; /* text that every line of this user's has */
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
    const struct history *history = context;
    EventLine line = EVENT_LINE__INIT;

    line.json = (char *)json;
    if (history->client->peer.identity->uid == 0 || is_owned(history, json))
        client_send(history->client, CHANNEL_MESSAGE(EVENT, event, &line));
}

/* One batch for each turn of the loop, and none while the last is still waiting to go out. */
static void on_room(int fd, short what, void *context)
{
    struct history *history = context;
    struct client *client = history->client;
    Finished finished = FINISHED__INIT;
    struct error err;

    (void)fd;
    if (what & EV_READ)
        client_free(client);
    else if (evbuffer_get_length(client->backlog) > 0)
        return;
    else if (reader_step(&history->reader, send_line, history, &err) < 0)
        client_refuse(client, err.text);
    else if (history->reader.is_done)
        client_dismiss(client, CHANNEL_MESSAGE(FINISHED, finished, &finished));
}

void history_serve(struct client *client, const EventQuery *query)
{
    struct history *history = ARENA_NEW(&client->arena, struct history);

    (void)query;
    *history = (struct history){
        .client = client,
        .reader = { .directory = client->daemon->layout.audit_dir },
        .mark = arena_printf(&client->arena, "\"owner\":%" PRIu32, client->peer.identity->uid),
    };
    /* In place of the client's own watch for a hang-up, so that it ends with the client. */
    daemon_unwatch(&client->readable);
    client->readable =
        memory_or_abort(event_new(client->daemon->loop, client->channel.fd,
                                  EV_READ | EV_WRITE | EV_PERSIST, on_room, history));
    event_add(client->readable, NULL);
}
