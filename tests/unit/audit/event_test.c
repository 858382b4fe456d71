/* tests/unit/audit/event_test.c: events as JSON, there and back. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "audit/event.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"

#define HEAD "{\"v\":1,\"seq\":0,\"time\":\"1970-01-01T00:00:00.000000Z\",\"kind\":\"file\","

static const char *const argv[] = { "cat", "a b" };

static struct line {
    const char *name;
    struct audit_event event;
    const char *json;
} lines[] = {
    { "absent fields are left out", { .count = 1 }, HEAD "\"count\":1}" },
    { "uid 0 and status 0 are kept",
      { .has_uid = true, .has_status = true },
      HEAD "\"count\":0,\"uid\":0,\"status\":0}" },
    { "controls are escaped",
      { .target = "/\n\x1b\x7f\xc2\x9b\xc2\xa0\"" },
      HEAD "\"target\":\"/\\n\\u001b\\u007f\\u009b\xc2\xa0\\\"\",\"count\":0}" },
    { "bytes that are not UTF-8",
      { .target = "/\xff", .to = "/\xc2" },
      HEAD "\"target\":\"/\\\\xff\",\"target_hex\":\"2fff\",\"to\":\"/\\\\xc2\","
           "\"to_hex\":\"2fc2\",\"count\":0}" },
    { "a heartbeat's object",
      { .bundle_version = 7, .heartbeat = "{\"a\":[null,\"\x7f\"]}" },
      HEAD "\"count\":0,\"bundle_version\":7,\"heartbeat\":{\"a\":[null,\"\\u007f\"]}}" },
    { "a whole denial",
      { .seq = 9007199254740991,
        .time_ns = 1700000000123456789,
        .kind = EVENT_EXEC,
        .op = "exec",
        .verdict = EVENT_DENIED,
        .rule = "p.yaml:7",
        .count = 5000000000,
        .inferred = true,
        .pid = 4,
        .argv = { argv, 2 } },
      "{\"v\":1,\"seq\":9007199254740991,\"time\":\"2023-11-14T22:13:20.123456Z\","
      "\"kind\":\"exec\",\"op\":\"exec\",\"verdict\":\"denied\",\"rule\":\"p.yaml:7\","
      "\"count\":5000000000,\"inferred\":true,\"pid\":4,\"argv\":[\"cat\",\"a b\"]}" },
};

static struct input {
    const char *name, *json;
    int result;
} inputs[] = {
    { "unknown field", HEAD "\"later\":[1]}", 0 },
    { "not JSON", "{", -EBADMSG },
    { "trailing text", HEAD "\"count\":1}x", -EBADMSG },
    { "another version", "{\"v\":2,\"kind\":\"file\"}", -EBADMSG },
    { "no kind", "{\"v\":1}", -EBADMSG },
    { "unknown verdict", HEAD "\"verdict\":\"maybe\"}", -EBADMSG },
    { "negative count", HEAD "\"count\":-1}", -EBADMSG },
    { "inexact count", HEAD "\"count\":9007199254740993}", -EBADMSG },
    { "pid too large", HEAD "\"pid\":4294967296}", -EBADMSG },
    { "number in argv", HEAD "\"argv\":[1]}", -EBADMSG },
    { "text for a heartbeat", HEAD "\"heartbeat\":\"{}\"}", -EBADMSG },
    { "a heartbeat that is not UTF-8", HEAD "\"heartbeat\":{\"a\":\"\xff\"}}", -EBADMSG },
    { "NUL in hex", HEAD "\"target\":\"\",\"target_hex\":\"2f00\"}", -EBADMSG },
    { "local time", "{\"v\":1,\"kind\":\"net\",\"time\":\"2024-01-01T00:00:00+01\"}", -EBADMSG },
};

static void check_line(void **state)
{
    const struct line *row = *state;
    SCOPED(arena_release) struct arena arena = { 0 };
    struct error err = { 0 };
    struct audit_event back;

    assert_string_equal(event_to_json(&arena, &row->event), row->json);
    assert_int_equal(event_from_json(&arena, row->json, &back, &err), 0);
    assert_string_equal(event_to_json(&arena, &back), row->json);
    if (row->event.target)
        assert_string_equal(back.target, row->event.target);
}

static void check_input(void **state)
{
    const struct input *row = *state;
    SCOPED(arena_release) struct arena arena = { 0 };
    struct error err = { 0 };
    struct audit_event event;

    assert_int_equal(event_from_json(&arena, row->json, &event, &err), row->result);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(lines) + COUNT_OF(inputs)], *next = tests;

    for (size_t i = 0; i < COUNT_OF(lines); i++)
        *next++ = (struct CMUnitTest){ lines[i].name, check_line, .initial_state = &lines[i] };
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        *next++ = (struct CMUnitTest){ inputs[i].name, check_input, .initial_state = &inputs[i] };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
