/* tests/unit/audit/skim_test.c: the quick reading agrees with the full one, on damaged lines too.
 */
#include <string.h>

#include "audit/skim.h"
#include "base/arena.h"
#include "base/error.h"
#include "tests/unit/cli/rows.h"

static const char whole[] =
    "{\"v\":1,\"seq\":900719925474099,\"time\":\"2025-03-01T09:30:00.123456Z\",\"kind\":\"exec\","
    "\"op\":\"exec\",\"verdict\":\"allowed\",\"target\":\"/a\",\"count\":3,\"inferred\":true,"
    "\"owner\":4294967295,\"container\":{\"id\":\"c\",\"name\":\"n\",\"image\":\"i\"},"
    "\"pod\":\"p\",\"bundle_version\":7,\"pid\":4,"
    "\"argv\":[\"a\",\"\"],\"hash\":\"00\"}";

static void assert_agrees(const char *line)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct audit_event quick = { 0 }, full = { 0 };
    struct error err;

    assert_int_equal(skim_event(&arena, line, &quick, &err),
                     event_from_json(&arena, line, &full, &err));
    assert_string_equal(event_to_json(&arena, &quick), event_to_json(&arena, &full));
}

static void every_small_change_reads_the_same(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };

    (void)state;
    for (int at = 0; whole[at]; at++) {
        assert_agrees(arena_printf(&arena, "%.*s", at + 1, whole));
        assert_agrees(arena_printf(&arena, "%.*s%s", at, whole, whole + at + 1));
        for (const char *byte = "\"\\,:{}[]09.e- \x01\xff"; *byte; byte++) {
            assert_agrees(arena_printf(&arena, "%.*s%c%s", at, whole, *byte, whole + at));
            assert_agrees(arena_printf(&arena, "%.*s%c%s", at, whole, *byte, whole + at + 1));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_small_change_reads_the_same) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
