/* exporters/delivery.h: how much to send at once, when to try again, and what to give up. */
#pragma once
#include "exporters/destination.h"

enum {
    DELIVERY_MAX_EVENTS = 500,
    DELIVERY_MAX_BYTES = 512 * 1024, /* or one event, if that is larger */
    DELIVERY_FIRST_PAUSE_MS = 250,
    DELIVERY_LAST_PAUSE_MS = 30000,
    /* A collector that rejects everything costs one event a second, and not the whole backlog. */
    DELIVERY_QUICK_DROPS = 10,
    DELIVERY_DROP_PAUSE_MS = 1000,
};

/* Ready for use when zeroed but for the first two. */
struct delivery {
    const struct destination *destination;
    void *opened;
    size_t window; /* the most events in a batch, while a rejected one is being narrowed down */
    uint64_t backoff_ms;
    unsigned drops_in_a_row;
};

struct attempt {
    struct outcome outcome;
    size_t sent_count, dropped_count; /* together, the events at the front that are dealt with */
    uint64_t pause_ms;                /* before the next attempt */
};

/* Makes one attempt with the front of `waiting`, which is not empty. It does not pause. */
void delivery_attempt(struct delivery *delivery, const struct batch *waiting, struct attempt *out);
