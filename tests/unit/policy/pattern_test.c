/* tests/unit/policy/pattern_test.c: which patterns are accepted, and how they come apart. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/pattern.h"

#define TIMES_4(text) text text text text

static struct row {
    const char *pattern;
    const char *problem; /* part of the message, or NULL */
    const char *spelled; /* joined by spaces; NULL if it is the pattern itself */
    const char *prefix, *rest;
} rows[] = {
    { "/", .prefix = "/", .rest = "" },
    { "/a/b,c]", .prefix = "/a/b,c]", .rest = "" },
    { "/a/...", .prefix = "/a/...", .rest = "" },
    { "/a\\*/b?/c", .prefix = "/a*", .rest = "b?/c" },
    { "/**/.env", .prefix = "/", .rest = "**/.env" },
    { "/a/[]{,][!\\]]", .prefix = "/a", .rest = "[]{,][!\\]]" },
    { "/a/{b,c}", .spelled = "/a/b /a/c", .prefix = "/a", .rest = "{b,c}" },
    { "x{,{a,b}c,d}{1,}", .spelled = "x1 x xac1 xac xbc1 xbc xd1 xd" },
    { "{a\\,,[,}]},", .spelled = "a\\,, [,}]," },
    { "4ak*:abll", .problem = NULL },
    { "", .problem = "empty" },
    { "//a", .problem = "empty" },
    { "/a/", .problem = "empty" },
    { "/a/{,b}/c", .problem = "empty" },
    { "/a/../b", .problem = "'..'" },
    { "/a/\\.", .problem = "'..'" },
    { "/a/.{.,x}", .problem = "'..'" },
    { "/a/**", .problem = "last" },
    { "/**.env", .problem = "whole component" },
    { "/***/a", .problem = "whole component" },
    { "/{**,a}/b", .problem = "whole component" },
    { "/*{*,a}/b", .problem = "whole component" },
    { "/a[b", .problem = "no ']'" },
    { "/a[b/c]", .problem = "no ']'" },
    { "/a[]", .problem = "no ']'" },
    { "/[a-", .problem = "no ']'" },
    { "/[z-a]", .problem = "backwards" },
    { "/[\xc3\xa9]", .problem = "ASCII" },
    { "/[[:alpha:]]", .problem = "not supported" },
    { "/{a,b", .problem = "no '}'" },
    { "/{a,b/c}", .problem = "cannot hold '/'" },
    { "/a}", .problem = "no '{'" },
    { "/{{name}}", .problem = "no ','" },
    { "/a\\", .problem = "ends in" },
    { "/a\\/b", .problem = "ends in" },
    { TIMES_4(TIMES_4("{a,")) "{a,b}" TIMES_4(TIMES_4("}")), .problem = "16 deep" },
    { TIMES_4(TIMES_4(TIMES_4("{a,b}"))), .problem = "256 patterns" },
    { TIMES_4("{a,b,c,d}" TIMES_4(TIMES_4("xyz"))), .problem = "32768 bytes" },
};

static const char *spelled(struct arena *arena, const char *pattern)
{
    const char **items;
    const unsigned count = pattern_expand(arena, pattern, &items);
    const char *joined = items[0];

    for (unsigned i = 1; i < count; i++)
        joined = arena_printf(arena, "%s %s", joined, items[i]);
    return joined;
}

static void check_row(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct row *row = *state;
    struct error err = { 0 };
    const char *prefix;
    const char *rest;

    assert_int_equal(pattern_check(row->pattern, &err), row->problem ? -EINVAL : 0);
    if (row->problem) {
        assert_non_null(strstr(err.text, row->problem));
        return;
    }
    assert_string_equal(spelled(&arena, row->pattern), row->spelled ?: row->pattern);
    if (row->prefix) {
        pattern_split(&arena, row->pattern, &prefix, &rest);
        assert_string_equal(prefix, row->prefix);
        assert_string_equal(rest, row->rest);
    }
}

static void limits_are_exact(void **state)
{
    char pattern[8194] = { 0 };
    struct error err;

    (void)state;
    assert_int_equal(pattern_check(memset(pattern, 'a', 8192), &err), 0);
    assert_int_equal(pattern_check(memset(pattern, 'a', 8193), &err), -EINVAL);
    assert_int_equal(pattern_check(TIMES_4("{a,b,c,d}"), &err), 0);
    assert_int_equal(pattern_check("{" TIMES_4("{a,b,c,d}") ",e}", &err), -EINVAL);
}

static void escaped_text_is_plain(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *const literal = "/**/[a]?/{b,c}\\/\xff";
    const char *pattern = pattern_escape(&arena, literal);
    const char *prefix;
    const char *rest;
    struct error err;

    (void)state;
    assert_int_equal(pattern_check(pattern, &err), 0);
    pattern_split(&arena, pattern, &prefix, &rest);
    assert_string_equal(prefix, literal);
    assert_string_equal(rest, "");
}

int main(void)
{
    struct CMUnitTest tests[2 + COUNT_OF(rows)] = {
        cmocka_unit_test(limits_are_exact),
        cmocka_unit_test(escaped_text_is_plain),
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        tests[2 + i] = (struct CMUnitTest){ rows[i].pattern, check_row, .initial_state = &rows[i] };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
