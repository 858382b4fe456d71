/* audit/timeline.c: count events over a span of time that is not known in advance. */
#include "audit/timeline.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/clock.h"

static const enum timeline_series series_of_verdict[] = {
    [EVENT_NO_VERDICT] = TIMELINE_OTHER,
    [EVENT_DENIED] = TIMELINE_DENIED,
    [EVENT_WOULD_DENY] = TIMELINE_WOULD_DENY,
    [EVENT_ALLOWED] = TIMELINE_ALLOWED,
};

uint64_t *timeline_bin(const struct timeline *timeline, uint64_t time_ms)
{
    return timeline->bins[(time_ms >> timeline->shift) % TIMELINE_BINS];
}

static void widen(struct timeline *timeline)
{
    const struct timeline old = *timeline;

    timeline->bins = memory_or_abort(calloc(TIMELINE_BINS, sizeof(*timeline->bins)));
    timeline->shift++;
    for (uint64_t bin = old.first_ms >> old.shift; bin <= old.last_ms >> old.shift; bin++)
        for (size_t i = 0; i < TIMELINE_SERIES; i++)
            timeline_bin(timeline, bin << old.shift)[i] += timeline_bin(&old, bin << old.shift)[i];
    free(old.bins);
}

void timeline_add(struct timeline *timeline, const struct audit_event *event)
{
    const uint64_t time_ms = event->time_ns / CLOCK_NS_PER_MS, count = event->count ?: 1;
    const enum timeline_series series =
        event->kind == EVENT_LOSS ? TIMELINE_LOST : series_of_verdict[event->verdict];

    if (!timeline->bins) {
        timeline->bins = memory_or_abort(calloc(TIMELINE_BINS, sizeof(*timeline->bins)));
        timeline->first_ms = timeline->last_ms = time_ms;
    }

    const uint64_t first_ms = time_ms < timeline->first_ms ? time_ms : timeline->first_ms;
    const uint64_t last_ms = time_ms > timeline->last_ms ? time_ms : timeline->last_ms;

    while ((last_ms >> timeline->shift) - (first_ms >> timeline->shift) >= TIMELINE_BINS)
        widen(timeline);
    timeline->first_ms = first_ms;
    timeline->last_ms = last_ms;
    timeline_bin(timeline, time_ms)[series] += count;
    timeline->totals[series] += count;
}

void timeline_release(struct timeline *timeline)
{
    free(timeline->bins);
    *timeline = (struct timeline){ 0 };
}
