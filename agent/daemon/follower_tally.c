/* agent/daemon/follower_tally.c: tell of an exporter's failures and drops, without repeating. */
#include <inttypes.h>
#include <string.h>

#include "agent/daemon/follower.h"
#include "agent/daemon/journal.h"
#include "base/scope.h"

static bool is_news(struct follower *follower, const char *problem)
{
    if (strncmp(follower->problem, problem, sizeof(follower->problem) - 1) == 0)
        return false;
    snprintf(follower->problem, sizeof(follower->problem), "%s", problem);
    return true;
}

void follower_fail(struct follower *follower, const char *problem)
{
    follower->is_failing = true;
    follower->tally.failures++;
    if (is_news(follower, problem))
        daemon_say("%s failed, and will try again: %s", follower->title, follower->problem);
}

void follower_recover(struct follower *follower)
{
    if (MOVE(follower->is_failing, false))
        daemon_say("%s works again", follower->title);
    follower->is_rejected = false;
    follower->problem[0] = '\0';
}

static void log_drops(struct follower *follower, uint64_t *count, const char *reason,
                      const char *detail)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct audit_event event = { .kind = EVENT_LIFECYCLE,
                                 .op = "export-dropped",
                                 .target = follower->job->exporter->name,
                                 .reason = reason,
                                 .count = *count,
                                 .detail = detail };

    if (*count == 0 || !follower->daemon->journal)
        return;
    *count = 0;
    journal_append(&arena, follower->daemon, &event);
    daemon_say("%s dropped %" PRIu64 " %s: %s", follower->title, event.count,
               event.count == 1 ? "event" : "events", detail);
}

void follower_take_tally(struct follower *follower, const ExportTally *tally, const char *problem)
{
    ExportCursor *cursor = &follower->cursor;

    follower->tally.sent += tally->sent;
    follower->tally.removed += tally->removed;
    follower->tally.damaged += tally->damaged;
    follower->tally.rejected += tally->rejected;
    cursor->removed += tally->removed;
    cursor->damaged += tally->damaged;
    cursor->rejected += tally->rejected;
    if (tally->failures > 0)
        follower_fail(follower, problem);
    follower->is_rejected |= tally->rejected > 0;
    if (tally->rejected > 0 && is_news(follower, problem))
        daemon_say("%s is dropping what was rejected: %s", follower->title, follower->problem);
    /* Only after a clean success, or the news of a drop could be dropped in turn, without end. */
    if (tally->sent == 0 || tally->rejected > 0 || !follower->job->exporter)
        return;
    follower_recover(follower);
    log_drops(follower, &cursor->removed, "removed", "removed from the log while still unsent");
    log_drops(follower, &cursor->damaged, "damaged", "damaged in the log");
    log_drops(follower, &cursor->rejected, "rejected", "rejected by the collector");
}
