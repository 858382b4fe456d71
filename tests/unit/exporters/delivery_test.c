/* tests/unit/exporters/delivery_test.c: what is sent again, after how long, and what is given up.
 */
#include "exporters/delivery.h"
#include "tests/unit/policy/named_rows.h"

enum { BAD = 1, EVENTS = 1200 };

static struct parcel parcels[EVENTS];

/* `opened` is the outcome to give; if that is success, it rejects a batch with a bad event. */
static void pretend(void *opened, const struct batch *batch, struct outcome *outcome)
{
    *outcome = *(struct outcome *)opened;
    assert_in_range(batch->count, 1, DELIVERY_MAX_EVENTS);
    for (size_t i = 0; i < batch->count; i++)
        if (batch->parcels[i].seq == BAD)
            outcome->kind = OUTCOME_REJECTED;
}

static const struct destination pretender = { .send = pretend };

static int clear_parcels(void **state)
{
    (void)state;
    memset(parcels, 0, sizeof(parcels));
    return 0;
}

static void check_only_bad_events_are_dropped(void **state)
{
    struct delivery delivery = { &pretender, .opened = &(struct outcome){ 0 } };
    struct attempt attempt;
    size_t sent = 0, attempts = 0;

    (void)state;
    parcels[0].seq = parcels[333].seq = parcels[334].seq = parcels[EVENTS - 1].seq = BAD;
    for (size_t done = 0; done < EVENTS; done += attempt.sent_count + attempt.dropped_count) {
        delivery_attempt(&delivery, &(struct batch){ parcels + done, EVENTS - done }, &attempt);
        assert_true(attempt.dropped_count == 0 || parcels[done].seq == BAD);
        assert_int_equal(attempt.pause_ms, 0);
        sent += attempt.sent_count;
        attempts++;
    }
    assert_int_equal(sent, EVENTS - 4);
    assert_in_range(attempts, 1, 100);
}

static void check_rejecting_everything_is_slow(void **state)
{
    struct delivery delivery = { &pretender,
                                 .opened = &(struct outcome){ .kind = OUTCOME_REJECTED } };
    struct attempt attempt = { 0 };
    size_t dropped = 0;

    (void)state;
    for (; attempt.pause_ms == 0; dropped += attempt.dropped_count)
        delivery_attempt(&delivery, &(struct batch){ parcels + dropped, EVENTS - dropped },
                         &attempt);
    assert_int_equal(dropped, DELIVERY_QUICK_DROPS);
}

static void check_pauses(void **state)
{
    struct outcome outcome = { .kind = OUTCOME_FAILED };
    struct delivery delivery = { &pretender, .opened = &outcome };
    const struct batch batch = { parcels, 1 };
    struct attempt attempt;

    (void)state;
    for (unsigned i = 0; i < 20; i++) {
        const uint64_t doubled_ms = (uint64_t)DELIVERY_FIRST_PAUSE_MS << i;
        const uint64_t most_ms =
            doubled_ms < DELIVERY_LAST_PAUSE_MS ? doubled_ms : DELIVERY_LAST_PAUSE_MS;

        delivery_attempt(&delivery, &batch, &attempt);
        assert_in_range(attempt.pause_ms, most_ms / 2, most_ms);
        assert_int_equal(attempt.sent_count + attempt.dropped_count, 0);
    }
    outcome.kind = OUTCOME_TAKEN;
    delivery_attempt(&delivery, &batch, &attempt);
    outcome = (struct outcome){ .kind = OUTCOME_FAILED, .retry_after_ms = 90000 };
    delivery_attempt(&delivery, &batch, &attempt);
    assert_in_range(attempt.pause_ms, 90000, 90000 + DELIVERY_FIRST_PAUSE_MS);
}

static void check_large_events_go_alone(void **state)
{
    struct delivery delivery = { &pretender, .opened = &(struct outcome){ 0 } };
    struct attempt attempt;

    (void)state;
    parcels[2].size = DELIVERY_MAX_BYTES + 1;
    delivery_attempt(&delivery, &(struct batch){ parcels, 9 }, &attempt);
    assert_int_equal(attempt.sent_count, 2);
    delivery_attempt(&delivery, &(struct batch){ parcels + 2, 7 }, &attempt);
    assert_int_equal(attempt.sent_count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(check_only_bad_events_are_dropped, clear_parcels),
        cmocka_unit_test_setup(check_rejecting_everything_is_slow, clear_parcels),
        cmocka_unit_test_setup(check_pauses, clear_parcels),
        cmocka_unit_test_setup(check_large_events_go_alone, clear_parcels),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
