/* audit/gaps.h: what a reading of the log could not cover, besides what its `loss` events count. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct gaps {
    bool has_dropped_oldest;
    uint64_t dropped_until_ns;            /* 0 if the reading began at the first record */
    uint64_t damaged_count, missed_count; /* as in audit/reader.h */
    uint64_t unowned_loss_count;          /* of losses that this user is not shown */
};
