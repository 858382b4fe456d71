/* exporters/delivery.c: how much to send at once, when to try again, and what to give up. */
#include "exporters/delivery.h"

#include <sodium.h>
#include <sys/param.h>

static struct batch front_of(const struct delivery *delivery, const struct batch *waiting)
{
    const size_t most =
        MIN(waiting->count, delivery->window ? delivery->window : DELIVERY_MAX_EVENTS);
    struct batch batch = { waiting->parcels, 1 };
    size_t bytes = batch.parcels[0].size;

    while (batch.count < most && (bytes += batch.parcels[batch.count].size) <= DELIVERY_MAX_BYTES)
        batch.count++;
    return batch;
}

/* With jitter, so that a fleet does not return to a recovering collector all at once. */
static uint64_t back_off(struct delivery *delivery, uint64_t asked_ms)
{
    const uint64_t full_ms = delivery->backoff_ms ?: DELIVERY_FIRST_PAUSE_MS;

    delivery->backoff_ms = MIN(2 * full_ms, DELIVERY_LAST_PAUSE_MS);
    return MAX(asked_ms, full_ms / 2) + randombytes_uniform((uint32_t)full_ms / 2);
}

void delivery_attempt(struct delivery *delivery, const struct batch *waiting, struct attempt *out)
{
    const struct batch batch = front_of(delivery, waiting);

    *out = (struct attempt){ 0 };
    delivery->destination->send(delivery->opened, &batch, &out->outcome);
    if (out->outcome.kind == OUTCOME_FAILED) {
        out->pause_ms = back_off(delivery, out->outcome.retry_after_ms);
    } else if (out->outcome.kind == OUTCOME_TAKEN) {
        out->dropped_count = out->outcome.lost_count;
        out->sent_count = batch.count - out->dropped_count;
        delivery->window = MIN(2 * delivery->window, DELIVERY_MAX_EVENTS);
        delivery->backoff_ms = delivery->drops_in_a_row = 0;
    } else if (out->outcome.kind == OUTCOME_REJECTED) {
        delivery->window = (batch.count + 1) / 2;
        out->dropped_count = batch.count == 1;
        if (out->dropped_count && ++delivery->drops_in_a_row >= DELIVERY_QUICK_DROPS)
            out->pause_ms = DELIVERY_DROP_PAUSE_MS;
    }
}
