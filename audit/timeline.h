/* audit/timeline.h: count events over a span of time that is not known in advance. */
#pragma once
#include "audit/event.h"

enum { TIMELINE_BINS = 4096 };

/* The page calls the first three by the verdicts' names. */
enum timeline_series {
    TIMELINE_DENIED,
    TIMELINE_WOULD_DENY,
    TIMELINE_ALLOWED,
    TIMELINE_LOST,
    TIMELINE_OTHER,
    TIMELINE_SERIES,
};

/* Ready for use when zeroed. Bins double in width as the span grows. */
struct timeline {
    uint64_t (*bins)[TIMELINE_SERIES]; /* a ring; NULL until there is an event */
    uint64_t first_ms, last_ms;
    unsigned shift; /* a bin is 1 << shift ms wide */
    uint64_t totals[TIMELINE_SERIES];
};

void timeline_add(struct timeline *timeline, const struct audit_event *event);

/* The counts of the bin that holds `time_ms`, which is within the span. */
uint64_t *timeline_bin(const struct timeline *timeline, uint64_t time_ms);

void timeline_release(struct timeline *timeline);
