/* tests/unit/audit/report_test.c: a report's parts, past their limits. */
#include <string.h>

#include "audit/report.h"
#include "audit/shown.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "tests/unit/cli/rows.h"

static void a_full_tally_keeps_the_frequent(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(tally_release) struct tally tally = { 0 };

    (void)state;
    tally_add(&tally, "read", "/often", 2);
    for (int i = 0; i < 2 * TALLY_MAX_KEYS; i++) {
        assert_int_equal(tally.has_forgotten, i >= TALLY_MAX_KEYS);
        tally_add(&tally, "read", arena_printf(&arena, "/%d", i), 1);
    }
    tally_add(&tally, "read", "/often", 1);
    tally_sort(&tally);
    assert_string_equal(tally.entries[0]->text, "/often");
    assert_int_equal(tally.entries[0]->count, 3);
}

static void a_timeline_grows_both_ways(void **state)
{
    static const uint64_t times_ms[] = { 5000000, 5000001, 9000000, 1000, 9000001 };
    SCOPED(timeline_release) struct timeline timeline = { 0 };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(times_ms); i++)
        timeline_add(&timeline, &(struct audit_event){ .time_ns = times_ms[i] * CLOCK_NS_PER_MS,
                                                       .verdict = EVENT_DENIED,
                                                       .count = 1U << i });
    assert_int_equal(timeline_bin(&timeline, 5000000)[TIMELINE_DENIED], 1 + 2);
    assert_int_equal(timeline_bin(&timeline, 9000000)[TIMELINE_DENIED], 4 + 16);
    assert_int_equal(timeline_bin(&timeline, 1000)[TIMELINE_DENIED], 8);
}

static void a_full_roster_keeps_the_running(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(roster_release) struct roster roster = { 0 };
    struct audit_event event = { .kind = EVENT_LIFECYCLE, .op = "start", .sandbox = "long" };

    (void)state;
    roster_add(&roster, &event, true);
    event.op = "end";
    for (int i = 0; i < 2 * ROSTER_MAX_KNOWN; i++) {
        event.sandbox = arena_printf(&arena, "%d", i);
        roster_add(&roster, &event, false);
    }
    event.sandbox = "long";
    roster_add(&roster, &event, true);
    assert_int_equal(roster.count, 1);
    assert_int_equal(roster.unknown_count, 0);
}

static void long_text_is_cut_between_characters(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    char *text = arena_alloc(&arena, 3 * SHOWN_MAX_BYTES + 1);
    struct audit_event event = { .target = text,
                                 .argv = { (const char *[]){ text, text, "" }, 3 } };
    struct error err;

    (void)state;
    for (size_t i = 0; i < SHOWN_MAX_BYTES; i++)
        stpcpy(text + 3 * i, "\u20ac");

    const char *line = shown_event(&arena, event);

    assert_null(strstr(line, "\\x"));
    assert_int_equal(event_from_json(&arena, line, &event, &err), 0);
    assert_in_range(strlen(event.target), SHOWN_MAX_BYTES - 8, SHOWN_MAX_BYTES);
    assert_string_equal(shown_event(&arena, event), line);
}

static void a_page_is_bounded_whatever_it_escapes(void **state)
{
    enum { LINES = 2000, SLACK_BYTES = 1 << 20 };
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(report_release) struct report report = { .filter = ARENA_NEW(&arena, struct filter) };
    char *text = memset(arena_alloc(&arena, SHOWN_MAX_BYTES + 1), '<', SHOWN_MAX_BYTES);
    const char *line =
        event_to_json(&arena, &(struct audit_event){ .verdict = EVENT_DENIED, .target = text });
    size_t size = 0;

    (void)state;
    for (int i = 0; i < LINES; i++)
        report_add(&report, line);

    SCOPED(scope_free)
    char *page = report_render(&report, &(struct report_scope){ .filters = "<<" }, &size);

    assert_int_equal(report.timeline.totals[TIMELINE_DENIED], LINES);
    assert_in_range(size, SAMPLE_MAX_BYTES / 2, SAMPLE_MAX_BYTES + SLACK_BYTES);
    assert_null(strstr(page, "<<"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_tally_keeps_the_frequent),
        cmocka_unit_test(a_timeline_grows_both_ways),
        cmocka_unit_test(a_full_roster_keeps_the_running),
        cmocka_unit_test(long_text_is_cut_between_characters),
        cmocka_unit_test(a_page_is_bounded_whatever_it_escapes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
