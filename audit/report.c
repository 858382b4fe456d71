/* audit/report.c: sum up the log. */
#include "audit/report.h"

#include <string.h>

#include "audit/shown.h"
#include "audit/skim.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"

/* A longer line is cut down before it is kept, or it would take the place of very many. */
enum { LONG_LINE_BYTES = 2 * SHOWN_MAX_BYTES };

/* report/rankings.js ranks the kept events in the same way. */
static void rank(struct report *report, const struct audit_event *event)
{
    const bool is_allowed = event->verdict == EVENT_ALLOWED;
    const uint64_t count = event->count ?: 1;

    if (event->kind == EVENT_LOSS || event->verdict == EVENT_NO_VERDICT)
        return;
    if (event->target)
        tally_add(is_allowed ? &report->allowed : &report->denied, event->op ?: "", event->target,
                  count);
    if (event->rule && !is_allowed)
        tally_add(&report->rules, event->reason ?: "", event->rule, count);
}

void report_add(struct report *report, const char *line)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct audit_event event;
    struct error unheard;

    if (!filter_may_concern(report->filter, line))
        return;
    if (skim_event(&arena, line, &event, &unheard) < 0) {
        report->unreadable_count++;
        return;
    }

    const enum filter_outcome outcome = filter_judge(report->filter, &event);

    if (filter_clears_losses(report->filter, &event))
        tally_release(&report->losses);
    if (outcome == FILTER_OUT)
        return;
    if (event.kind == EVENT_LOSS)
        tally_add(&report->losses, event.verdict == EVENT_ALLOWED ? "allowed" : "",
                  event.reason ?: "unknown", event.count ?: 1);
    roster_add(&report->roster, &event, outcome == FILTER_MATCH);
    if (outcome != FILTER_MATCH)
        return;
    report->line_count++;
    timeline_add(&report->timeline, &event);
    rank(report, &event);
    sample_add(&report->sample, &event,
               strlen(line) > LONG_LINE_BYTES ? shown_event(&arena, event) : line);
}

void report_release(struct report *report)
{
    timeline_release(&report->timeline);
    roster_release(&report->roster);
    sample_release(&report->sample);
    tally_release(&report->losses);
    tally_release(&report->denied);
    tally_release(&report->allowed);
    tally_release(&report->rules);
}
