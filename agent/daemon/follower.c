/* agent/daemon/follower.c: keep a process that follows the log running, and supplied. */
#include "agent/daemon/follower.h"

#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "agent/daemon/export_cursor.h"
#include "agent/daemon/journal.h"
#include "agent/daemon/status.h"
#include "base/clock.h"
#include "base/scope.h"
#include "sandbox/record.h"

enum { FIRST_START_PAUSE_MS = 100, LAST_START_PAUSE_MS = 10000, SAVE_EVERY_MS = 1000 };

static void stop(struct follower *follower)
{
    daemon_unwatch(&follower->on_report);
    child_end(&follower->process);
    follower->phase = FOLLOWER_DOWN;
}

static void stop_and_pause(struct follower *follower, const char *problem)
{
    stop(follower);
    follower_fail(follower, problem);
    follower->start_pause_ms =
        MIN(MAX(2 * follower->start_pause_ms, FIRST_START_PAUSE_MS), LAST_START_PAUSE_MS);
    follower->start_at_ms = clock_monotonic_ms() + follower->start_pause_ms;
}

static void save(struct follower *follower)
{
    struct error err;

    if (!follower->job->exporter || !follower->is_unsaved)
        return;
    follower->save_at_ms = clock_monotonic_ms() + SAVE_EVERY_MS;
    follower->is_unsaved = export_cursor_save(follower->daemon, follower->job->exporter->name,
                                              &follower->cursor, &err) < 0;
    if (follower->is_unsaved && !follower->cannot_save)
        daemon_say("%s cannot keep its place, so a restart may send events again: %s",
                   follower->title, err.text);
    follower->cannot_save = follower->is_unsaved;
}

static void on_report(int fd, short what, void *context)
{
    (void)fd;
    (void)what;
    follower_hear(context);
}

static void start(struct follower *follower)
{
    struct daemon *daemon = follower->daemon;
    struct error err;

    if (child_ask(&follower->process, daemon->image_fds[IMAGE_EXPORTER], &follower->job->base, NULL,
                  0, &err) < 0) {
        stop_and_pause(follower, err.text);
        return;
    }
    follower->on_report = daemon_watch(daemon, follower->process.channel.fd, on_report, follower);
    follower->phase = FOLLOWER_STARTING;
}

static void add_standings(struct arena *arena, struct daemon *daemon, ExportOrder *order)
{
    const struct journal_health health = journal_health(daemon);

    order->is_log_failing = health.problem != NULL;
    order->unlogged_count = health.unlogged_count;
    order->status = status_in_brief(arena, daemon);
    order->sandboxes = order->status->sandbox_count;
    for (struct follower *other = daemon->followers; other; other = other->next) {
        if (!other->job->exporter)
            continue;

        ExportStanding *standing = RECORD_NEW(arena, ExportStanding, export_standing);

        standing->name = other->job->exporter->name;
        standing->type = other->job->exporter->type;
        standing->is_failing = other->is_failing || other->is_rejected;
        standing->next_seq = other->cursor.next_seq;
        standing->tally = &other->tally;
        ARENA_APPEND(arena, order->standings, order->n_standings, standing);
    }
}

static void supply(struct follower *follower)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    ExportOrder order = EXPORT_ORDER__INIT;
    SCOPED(scope_close)
    const int fd = export_cursor_next(follower->daemon, &follower->cursor, &order);
    struct pollfd room = { .fd = follower->process.channel.fd, .events = POLLOUT };
    struct error err;

    if (fd < 0 && follower->job->exporter)
        return;
    if (!follower->job->exporter)
        add_standings(&arena, follower->daemon, &order);
    /* A process that claims to be done and reads nothing must not make us wait. */
    if (poll(&room, 1, 0) == 0 || channel_send_any(room.fd, &order.base, &fd, fd >= 0, &err) < 0) {
        stop_and_pause(follower, "its process stopped listening");
        return;
    }
    follower->phase = FOLLOWER_BUSY;
    follower->closed_end = order.is_closed ? order.end : UINT64_MAX;
}

static void take_report(struct follower *follower, const ExportReport *report)
{
    const bool was_starting = follower->phase == FOLLOWER_STARTING;
    const bool has_moved =
        follower->phase == FOLLOWER_BUSY && report->offset != follower->cursor.offset;

    if (has_moved) {
        follower->cursor.offset = report->offset;
        follower->cursor.next_seq = report->next_seq;
        follower->is_unsaved = true;
        follower->start_pause_ms = 0;
    }
    follower_take_tally(follower, report->tally, report->problem);
    if (!report->is_done)
        return;
    if (!follower->job->exporter)
        follower_recover(follower);
    follower->phase = FOLLOWER_IDLE;
    /* Otherwise it waits for the tick, which gathers a trickle into batches. */
    if (was_starting || follower->cursor.offset == follower->closed_end)
        supply(follower);
}

void follower_hear(struct follower *follower)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    ProtobufCMessage *any = NULL;
    struct error err;
    const int result = channel_receive_as(&follower->process.channel, &arena,
                                          &export_report__descriptor, &any, &err);
    const ExportReport *report = (ExportReport *)any;

    if (result == -EAGAIN)
        return;
    if (result < 0 || !report->tally)
        stop_and_pause(follower, "its process ended");
    else if (report->is_fatal)
        stop_and_pause(follower, report->problem);
    else if (report->is_stale)
        stop(follower);
    else
        take_report(follower, report);
}

void follower_tick(struct follower *follower)
{
    const uint64_t now_ms = clock_monotonic_ms();

    if (follower->phase == FOLLOWER_DOWN && now_ms >= follower->start_at_ms)
        start(follower);
    else if (follower->phase == FOLLOWER_IDLE)
        supply(follower);
    if (now_ms >= follower->save_at_ms)
        save(follower);
}

bool follower_has_work(const struct follower *follower)
{
    ExportCursor cursor = follower->cursor;
    ExportOrder order = EXPORT_ORDER__INIT;

    if (!follower->job->exporter || follower->is_failing)
        return false;

    SCOPED(scope_close) const int fd = export_cursor_next(follower->daemon, &cursor, &order);

    return fd >= 0;
}

static bool is_same(const ExportJob *left, const ExportJob *right)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const ProtobufCBinaryData a = record_pack(&arena, &left->base);
    const ProtobufCBinaryData b = record_pack(&arena, &right->base);

    return a.len == b.len && memcmp(a.data, b.data, a.len) == 0;
}

void follower_assign(struct follower *follower, const ExportJob *job)
{
    const Exporter *exporter = job->exporter;
    const bool is_new = !follower->job;

    follower->start_at_ms = follower->start_pause_ms = 0;
    if (!is_new && is_same(follower->job, job))
        return;
    stop(follower);
    arena_release(&follower->arena);
    follower->job = (ExportJob *)record_copy(&follower->arena, &job->base);
    follower->title =
        exporter ? arena_printf(&follower->arena, "exporter %s", exporter->name) : "metrics";
    if (!is_new)
        return;
    if (!exporter || (!export_cursor_load(follower->daemon, exporter->name, &follower->cursor) &&
                      !exporter->backfills))
        export_cursor_to_end(follower->daemon, &follower->cursor);
    /* At once: after a kill it would be taken for new again, and start at a later end. */
    follower->is_unsaved = true;
    save(follower);
}

struct follower *follower_new(struct daemon *daemon)
{
    struct follower *follower = memory_or_abort(malloc(sizeof(*follower)));

    *follower = (struct follower){ .next = daemon->followers,
                                   .daemon = daemon,
                                   .process = CHILD_NONE,
                                   .cursor = EXPORT_CURSOR__INIT,
                                   .tally = EXPORT_TALLY__INIT };
    daemon->followers = follower;
    return follower;
}

void follower_free(struct follower *follower)
{
    struct follower **link = &follower->daemon->followers;

    while (*link != follower)
        link = &(*link)->next;
    *link = follower->next;
    stop(follower);
    save(follower);
    arena_release(&follower->arena);
    free(follower);
}
