/* audit/sample.c: keep as many of the log's lines as a page can hold. */
#include "audit/sample.h"

#include <stdlib.h>
#include <string.h>

#include "audit/spread.h"
#include "base/arena.h"

enum {
    TRIMMED_BYTES = SAMPLE_MAX_BYTES / 8 * 7,
    ESCAPE_BYTES = 5, /* the most that one byte grows by on the page */
    FIRST_NON_ASCII = 0x80,
};

static size_t cost_of(const char *line)
{
    size_t cost = 0;

    for (const unsigned char *at = (const unsigned char *)line; *at; at++)
        cost += 1 + (*at == '<' || *at >= FIRST_NON_ASCII ? ESCAPE_BYTES : 0);
    return cost;
}

static size_t cost_if_cut_to(const struct sample *sample, size_t level)
{
    size_t cost = 0;

    for (size_t i = 0; i < SAMPLE_QUEUES; i++)
        cost += sample->queues[i].cost < level ? sample->queues[i].cost : level;
    return cost;
}

static void cut_to(struct sample *sample, size_t level)
{
    for (size_t i = 0; i < SAMPLE_QUEUES; i++) {
        struct sample_queue *queue = &sample->queues[i];

        while (queue->oldest && queue->cost > level) {
            struct sample_line *line = queue->oldest;

            queue->oldest = line->newer;
            queue->cost -= line->cost;
            sample->cost -= line->cost;
            sample->kept_count--;
            free(line);
        }
    }
}

static void trim(struct sample *sample)
{
    size_t fits = 0, too_high = SAMPLE_MAX_BYTES;

    while (too_high - fits > 1) {
        const size_t level = (fits + too_high) / 2;

        *(cost_if_cut_to(sample, level) <= TRIMMED_BYTES ? &fits : &too_high) = level;
    }
    cut_to(sample, fits);
}

static size_t queue_of(const struct audit_event *event)
{
    uint32_t hash = spread_text(SPREAD_START + event->verdict, event->sandbox);

    hash = spread_text(spread_text(hash, event_kind_name(event->kind)), event->op);
    return spread_text(hash, event->rule) % SAMPLE_QUEUES;
}

void sample_add(struct sample *sample, const struct audit_event *event, const char *line)
{
    if (!sample->queues)
        sample->queues = memory_or_abort(calloc(SAMPLE_QUEUES, sizeof(*sample->queues)));

    struct sample_queue *queue = &sample->queues[queue_of(event)];
    const size_t size = strlen(line) + 1;
    struct sample_line *kept = memory_or_abort(malloc(sizeof(*kept) + size));

    *kept = (struct sample_line){ .cost = cost_of(line) };
    memcpy(kept->text, line, size);
    *(queue->oldest ? &queue->newest->newer : &queue->oldest) = kept;
    queue->newest = kept;
    queue->cost += kept->cost;
    sample->cost += kept->cost;
    sample->kept_count++;
    if (sample->cost > SAMPLE_MAX_BYTES)
        trim(sample);
}

void sample_release(struct sample *sample)
{
    if (sample->queues)
        cut_to(sample, 0);
    free(sample->queues);
    *sample = (struct sample){ 0 };
}
