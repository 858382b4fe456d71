/* agent/cli/feed_picketd.c: an ordinary user's feed, which picketd serves. */
#include <poll.h>

#include "agent/cli/feed_source.h"
#include "agent/cli/print.h"
#include "agent/cli/supervisor.h"
#include "audit/glance.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"

enum { PERMILLE = 1000 };

struct inquiry {
    struct feed *feed;
    struct progress progress;
    uint64_t last_seq;
    bool is_answered, is_caught_up, is_over; /* on this connection */
};

static void take_status(struct inquiry *inquiry, const HistoryStatus *status)
{
    struct gaps *gaps = &inquiry->feed->gaps;

    gaps->has_dropped_oldest |= status->has_dropped_oldest;
    gaps->dropped_until_ns = gaps->dropped_until_ns ?: status->dropped_until_ns;
    gaps->unowned_loss_count = status->unowned_loss_count;
    gaps->damaged_count = status->damaged_count;
    gaps->missed_count = status->missed_count;
    inquiry->is_caught_up = status->is_caught_up;
    if (status->is_caught_up) {
        progress_clear(&inquiry->progress);
        inquiry->progress = feed_progress(false);
    } else {
        progress_update(&inquiry->progress, status->permille, PERMILLE);
    }
}

static int take_reply(struct inquiry *inquiry, const Message *reply, struct error *err)
{
    struct feed *feed = inquiry->feed;

    inquiry->is_answered = true;
    switch (reply->body_case) {
    case MESSAGE__BODY_EVENT:
        inquiry->last_seq = GLANCE_NUMBER(reply->event->json, "seq") ?: inquiry->last_seq;
        feed->visit(feed->context, reply->event->json);
        return 0;
    case MESSAGE__BODY_EVENTS:
        if (reply->events->status)
            take_status(inquiry, reply->events->status);
        return 0;
    case MESSAGE__BODY_FINISHED:
        inquiry->is_over = true;
        return feed->follows
                   ? error_set(err, EPROTO, "this picketd is too old to follow; restart it")
                   : 0;
    case MESSAGE__BODY_FAILURE:
        return error_set(err, EIO, "%s", reply->failure->text);
    default:
        return error_set(err, EPROTO, "picketd's reply is no event");
    }
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0;
}

static int ask_once(struct inquiry *inquiry, struct error *err)
{
    SCOPED(channel_close) struct channel channel = { .fd = -1 };
    HistoryStatus status = HISTORY_STATUS__INIT;
    EventQuery query = EVENT_QUERY__INIT;

    query.follow = inquiry->feed->follows;
    query.after_seq = inquiry->last_seq;
    query.status = &status;
    inquiry->is_answered = inquiry->is_caught_up = false;
    if (supervisor_ask(CHANNEL_MESSAGE(EVENTS, events, &query), NULL, 0, &channel, err) < 0)
        return error_result(err);
    while (!inquiry->is_over && !ferror(stdout)) {
        SCOPED(arena_release) struct arena arena = { 0 };
        Message *reply = NULL;

        if (query.follow && inquiry->is_caught_up && !is_readable(channel.fd))
            inquiry->is_over = !feed_await(inquiry->feed, channel.fd, FEED_CHECK_MS);
        else if (channel_receive(&channel, &arena, &reply, err) < 0 ||
                 take_reply(inquiry, reply, err) < 0)
            return error_result(err);
    }
    return 0;
}

static int ask(struct inquiry *inquiry, struct error *err)
{
    for (int tries = 0; tries < SUPERVISOR_TRIES; tries++) {
        const int result = ask_once(inquiry, err);

        if (result != -EPIPE)
            return result;
        if (inquiry->is_answered)
            return error_set(err, EPIPE, "picketd stopped before the end of the log; try again");
    }
    return error_set(err, EPIPE, SUPERVISOR_SILENT);
}

static int follow(struct inquiry *inquiry, struct error *err)
{
    for (bool has_said = false;;) {
        const int result = ask_once(inquiry, err);

        if (result != -EPIPE && result != -ENOENT && result != -ECONNREFUSED)
            return result;
        progress_clear(&inquiry->progress);
        if (!has_said || inquiry->is_answered)
            print_failure(0, "no picketd is running; waiting for one");
        has_said = true;
        if (!feed_await(inquiry->feed, -1, FEED_RETRY_MS))
            return result;
    }
}

int feed_from_picketd(struct feed *feed, struct error *err)
{
    struct inquiry inquiry = { .feed = feed, .progress = feed_progress(feed->shows_progress) };
    const int result = feed->follows ? follow(&inquiry, err) : ask(&inquiry, err);

    progress_clear(&inquiry.progress);
    return result;
}
