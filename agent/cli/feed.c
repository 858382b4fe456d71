/* agent/cli/feed.c: choose where the log's lines come from, and wait for more. */
#include <poll.h>
#include <signal.h>

#include "agent/cli/feed_source.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/scope.h"
#include "sandbox/layout.h"

/* An event is logged a little after the time that it bears. */
#define GRACE_NS ((uint64_t)CLOCK_NS_PER_S)

struct progress feed_progress(bool is_shown)
{
    return is_shown ? progress_start("reading the log") : (struct progress){ 0 };
}

bool feed_await(struct feed *feed, int fd, int timeout_ms)
{
    struct pollfd watched[] = { { .fd = fd, .events = POLLIN }, { .fd = STDOUT_FILENO } };

    feed->on_caught_up(feed->context);
    if (ferror(stdout) ||
        (feed->follow_until_ns && clock_ns(CLOCK_REALTIME) > feed->follow_until_ns + GRACE_NS))
        return false;
    poll(watched, COUNT_OF(watched), timeout_ms);
    /* Or `picket events --follow | head -1` would last until the next event. */
    if (watched[1].revents & (POLLERR | POLLHUP))
        raise(SIGPIPE);
    return !(watched[1].revents & (POLLERR | POLLHUP));
}

int feed_read(struct feed *feed, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct layout layout;

    if (geteuid() != 0)
        return feed_from_picketd(feed, err);
    if (layout_find(&arena, &layout, err) < 0)
        return error_result(err);
    return feed_from_files(feed, layout.audit_dir, err);
}
