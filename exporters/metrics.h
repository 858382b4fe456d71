/* exporters/metrics.h: count events, and write Prometheus's text format. No label's value comes
 * from an event, so a sandbox cannot add a series. */
#pragma once
#include <stdio.h>

#include "exporters/metrics_host.h"
#include "exporters/parcel.h"

enum { METRICS_KINDS = 8, METRICS_VERDICTS = 4, METRICS_LOSSES = 5 };

struct metrics_exporter {
    const char *name, *type; /* these need no escaping */
    uint64_t up, lag, sent, removed, damaged, rejected, failures;
};

/* Ready for use when zeroed. */
struct metrics {
    uint64_t events[METRICS_KINDS][METRICS_VERDICTS], losses[METRICS_LOSSES];
    uint64_t unread_count, unlogged_count, last_seq, sandboxes;
    bool is_log_failing;
    const struct metrics_exporter *exporters;
    size_t exporter_count;
    const struct metrics_host *host; /* or NULL */
};

void metrics_count(struct metrics *metrics, const cJSON *event);

void metrics_print(const struct metrics *metrics, FILE *out);
