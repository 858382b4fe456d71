/* tests/unit/audit/filter_test.c: which losses a filter owns up to. */
#include "audit/filter.h"
#include "base/arena.h"
#include "tests/unit/cli/rows.h"

#define ONLY(bit) (1U << (bit))
#define LOSS(why, id, ...)                                                                         \
    {                                                                                              \
        .kind = EVENT_LOSS, .reason = (why), .sandbox = (id), .time_ns = __VA_ARGS__               \
    }

enum { SINCE = 100, BEFORE = 200 };

static struct row {
    const char *name;
    uint32_t kinds, verdicts;
    struct audit_event event;
    enum filter_outcome outcome;
} rows[] = {
    { "in the span", 0, 0, LOSS("kernel-buffer", "aaaa1", SINCE), FILTER_MATCH },
    { "before the span", 0, 0, LOSS("kernel-buffer", "aaaa1", SINCE - 1), FILTER_OUT },
    { "after the span", 0, 0, LOSS("kernel-buffer", "aaaa1", BEFORE), FILTER_LOSS },
    { "of a later sandbox", 0, 0, LOSS("kernel-buffer", "aaaa2", BEFORE), FILTER_OUT },
    { "of another sandbox", 0, 0, LOSS("kernel-buffer", "bbbb1", SINCE), FILTER_OUT },
    { "of any sandbox", 0, 0, LOSS("log-write", NULL, SINCE), FILTER_LOSS },
    { "the log's, after a later line", 0, 0, LOSS("log-write", NULL, BEFORE), FILTER_OUT },
    { "of any kind", ONLY(EVENT_NET), 0, LOSS("kernel-buffer", "aaaa1", SINCE), FILTER_LOSS },
    { "the kernel has no lifecycle", ONLY(EVENT_LIFECYCLE), 0,
      LOSS("kernel-buffer", "aaaa1", SINCE), FILTER_OUT },
    { "denials", 0, ONLY(EVENT_DENIED), LOSS("kernel-buffer", "aaaa1", SINCE), FILTER_LOSS },
    { "denials are not allowed", 0, ONLY(EVENT_ALLOWED), LOSS("kernel-buffer", "aaaa1", SINCE),
      FILTER_OUT },
    { "allowed are not denials", 0, ONLY(EVENT_DENIED),
      LOSS("kernel-buffer", "aaaa1", SINCE, .verdict = EVENT_ALLOWED), FILTER_OUT },
    { "the log loses any verdict", 0, ONLY(EVENT_ALLOWED), LOSS("log-write", NULL, SINCE),
      FILTER_LOSS },
    { "an earlier start", 0, 0, { .kind = EVENT_LIFECYCLE, .sandbox = "aaaa1" }, FILTER_CONTEXT },
};

static void check_row(void **state)
{
    static const char *const prefix = "aaaa";
    const struct row *row = *state;
    SCOPED(arena_release) struct arena arena = { 0 };
    struct filter filter = { { &prefix, 1 }, .kinds = row->kinds, .verdicts = row->verdicts };
    const struct audit_event late_start = {
        .kind = EVENT_LIFECYCLE, .op = "start", .sandbox = "aaaa2", .time_ns = BEFORE
    };

    filter_set_span(&filter, SINCE, BEFORE);
    assert_int_equal(filter_judge(&filter, &late_start), FILTER_OUT);
    assert_true(filter_may_concern(&filter, event_to_json(&arena, &row->event)));
    assert_int_equal(filter_judge(&filter, &row->event), row->outcome);
}

int main(void)
{
    return ROWS_RUN(rows, check_row);
}
