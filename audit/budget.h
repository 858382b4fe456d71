/* audit/budget.h: keep the log within its size. */
#pragma once
#include <stdint.h>

#include "audit/segment.h"

enum { BUDGET_DEFAULT_BYTES = 1 << 30, BUDGET_MIN_BYTES = 1 << 20 };

struct budget {
    uint64_t line_bytes;    /* the longest, with its newline */
    uint64_t segment_bytes; /* where a segment is closed */
    uint64_t policy_bytes;  /* for the texts of policies */
    uint64_t closed_bytes;  /* what is left for closed segments */
};

/* 0 is the default, and less than the minimum counts as that. */
struct budget budget_divide(uint64_t max_bytes);

/* How many of the oldest segments must go before another is started. */
size_t budget_excess(const struct budget *budget, const char *directory,
                     const struct segments *segments);

/* Removes that many. Returns when the last of them was written, in nanoseconds since 1970. */
uint64_t budget_drop(const char *directory, const struct segments *segments, size_t count);
