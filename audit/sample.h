/* audit/sample.h: keep as many of the log's lines as a page can hold.
 *
 * Like events share a queue, and the longest queues lose their oldest. So a flood does not crowd
 * out another sandbox, nor a denial by another rule. */
#pragma once
#include "audit/event.h"

enum { SAMPLE_QUEUES = 4096, SAMPLE_MAX_BYTES = 12 << 20 };

struct sample_line {
    struct sample_line *newer;
    size_t cost;
    char text[];
};

struct sample_queue {
    struct sample_line *oldest, *newest;
    size_t cost;
};

/* Ready for use when zeroed. */
struct sample {
    struct sample_queue *queues; /* NULL until there is a line */
    size_t cost;
    uint64_t kept_count;
};

void sample_add(struct sample *sample, const struct audit_event *event, const char *line);
void sample_release(struct sample *sample);
