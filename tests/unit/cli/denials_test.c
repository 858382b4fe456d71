/* tests/unit/cli/denials_test.c: merging, bounding and wording a run's denials. */
#include <string.h>

#include "agent/cli/denials.h"
#include "tests/unit/cli/rows.h"

static const struct advice_context context = { .workspace = "/w" };

static void deny(struct denials *denials, enum event_kind kind, const char *target, uint64_t count)
{
    denials_add(denials, &(struct audit_event){ .kind = kind,
                                                .op = "read",
                                                .verdict = EVENT_DENIED,
                                                .target = target,
                                                .rule = "p.yaml:7",
                                                .count = count,
                                                .pid = 412,
                                                .exe = "/bin/cat" });
}

static void repeats_are_merged_and_escaped(void **state)
{
    SCOPED(denials_release) struct denials denials = { 0 };

    (void)state;
    deny(&denials, EVENT_FILE, "/a\n", 1);
    deny(&denials, EVENT_FILE, "/a\n", 4);
    assert_string_equal(denials_take_line(&denials),
                        "denied read /a\\x0a (cat, pid 412; p.yaml:7)");
    assert_null(denials_take_line(&denials));
    assert_string_equal(denials_summary(&denials, &context),
                        "picket: 5 attempts were denied:\n"
                        "  read /a\\x0a (5 times; p.yaml:7)\n"
                        "    to allow: filesystem: {read_only: [\"/a\\\\\\u000a\"]}\n");
}

static void other_events_are_no_denials(void **state)
{
    SCOPED(denials_release) struct denials denials = { 0 };

    (void)state;
    denials_add(&denials, &(struct audit_event){ .kind = EVENT_LIFECYCLE, .count = 1 });
    denials_add(&denials, &(struct audit_event){ .verdict = EVENT_ALLOWED, .count = 1 });
    assert_false(denials_has_line(&denials));
    assert_string_equal(denials_summary(&denials, &context), "");
}

static void a_flood_is_bounded_and_hides_no_other_kind(void **state)
{
    SCOPED(denials_release) struct denials denials = { 0 };
    SCOPED(arena_release) struct arena arena = { 0 };

    (void)state;
    for (int i = 0; i < DENIALS_KEPT + 500; i++)
        deny(&denials, EVENT_FILE, arena_printf(&arena, "/%d", i), 2);
    deny(&denials, EVENT_EXEC, "/the-one", 1);
    assert_int_equal(denials.kept_count, DENIALS_KEPT + 1);
    assert_int_equal(denials.line_count, DENIALS_SHOWN + 2);
    assert_non_null(strstr(denials.lines[DENIALS_SHOWN], "too many"));
    assert_non_null(strstr(denials.lines[DENIALS_SHOWN + 1], "/the-one"));
    assert_non_null(strstr(denials_summary(&denials, &context), "1000 more attempts left out"));
}

static void losses_add_up(void **state)
{
    SCOPED(denials_release) struct denials denials = { 0 };

    (void)state;
    denials_add(&denials, &(struct audit_event){ .kind = EVENT_LOSS, .count = 3 });
    denials_add(&denials, &(struct audit_event){ .kind = EVENT_LOSS, .count = 4 });
    assert_int_equal(denials.line_count, 1);
    assert_non_null(strstr(denials_summary(&denials, &context), "7 events were lost"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(repeats_are_merged_and_escaped),
        cmocka_unit_test(other_events_are_no_denials),
        cmocka_unit_test(a_flood_is_bounded_and_hides_no_other_kind),
        cmocka_unit_test(losses_add_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
