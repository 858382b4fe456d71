/* agent/cli/status.c: `picket status`. */
#include "agent/cli/answer.h"
#include "agent/cli/commands.h"
#include "agent/cli/options.h"
#include "agent/cli/print.h"
#include "agent/cli/status_text.h"
#include "agent/cli/supervisor.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/scope.h"
#include "protocol/dial.h"
#include "protocol/status_json.h"
#include "sandbox/layout.h"

enum { PATIENCE_S = 30 };

static int ask_once(struct arena *arena, const char *socket, Message **out, struct error *err)
{
    SCOPED(channel_close) struct channel channel = { .fd = -1 };

    if (dial_picketd(socket, PATIENCE_S, &channel.fd, err) < 0)
        return error_result(err);

    const int sent = channel_send(channel.fd, CHANNEL_MESSAGE(STATUS, status, &(Empty)EMPTY__INIT),
                                  NULL, 0, err);

    /* If picketd has hung up, its reason may be waiting to be read. */
    if (sent < 0 && sent != -EPIPE && sent != -ECONNRESET)
        return sent;
    return channel_receive(&channel, arena, out, err);
}

/* It starts no picketd, which would hide from a health check that none was running. */
static int ask(struct arena *arena, const HostStatus **out, struct error *err)
{
    struct layout layout;
    Message *reply = NULL;
    int result = -EPIPE;

    if (layout_find(arena, &layout, err) < 0)
        return error_result(err);
    for (int tries = 0; result == -EPIPE && tries < SUPERVISOR_TRIES; tries++)
        result = ask_once(arena, layout.socket, &reply, err);
    if (result == -ENOENT || result == -ECONNREFUSED)
        return error_set(err, -result,
                         "no picketd is running at %s; start its service, or run `sudo picketd`",
                         layout.socket);
    if (result == -EAGAIN)
        return error_set(err, ETIMEDOUT, "picketd did not answer in %d s; see its log", PATIENCE_S);
    if (!reply)
        return result == -EPIPE ? error_set(err, EPIPE, SUPERVISOR_SILENT) : error_result(err);
    if (reply->body_case == MESSAGE__BODY_FAILURE)
        return error_set(err, EIO, "%s", reply->failure->text);
    if (reply->body_case != MESSAGE__BODY_HOST_STATUS)
        return error_set(err, EPROTO, "picketd's reply is no status");
    *out = reply->host_status;
    return 0;
}

static bool is_feed_well(const FeedStatus *feed)
{
    return !feed || (feed->applied_ns > 0 && !feed->problem[0]);
}

static bool is_well(const HostStatus *status)
{
    return status->engine[0] && !status->awaited[0] && status->lagging_count == 0 &&
           status->refused_count == 0 && status->unenforceable_count == 0 &&
           is_feed_well(status->bundle) && is_feed_well(status->cluster);
}

static void print_json(const HostStatus *status, const char *failure)
{
    SCOPED(json_release) cJSON *object = memory_or_abort(cJSON_CreateObject());

    cJSON_AddBoolToObject(object, "ok", status && is_well(status));
    answer_add_text(object, "error", failure);
    if (status) {
        status_json_add_host(object, status);
        status_json_add_sandboxes(object, status);
    }
    answer_print(object);
}

int command_status(struct arena *arena, const struct options *options)
{
    const HostStatus *status = NULL;
    struct error err;
    const char *failure = ask(arena, &status, &err) < 0 ? err.text : NULL;

    if (options->json)
        print_json(status, failure);
    else if (status)
        status_text_print(stdout, status, clock_ns(CLOCK_REALTIME), geteuid() == 0);
    else
        print_failure(STATUS_USAGE, failure);
    if (!status)
        return STATUS_USAGE;
    return is_well(status) ? 0 : STATUS_NO;
}
