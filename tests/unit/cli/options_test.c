/* tests/unit/cli/options_test.c: which command lines we accept. */
#include <string.h>

#include "agent/cli/options.h"
#include "base/arena.h"
#include "base/error.h"
#include "tests/unit/cli/rows.h"

#define NAME_64 "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static struct row {
    const char *name;
    enum options_scope scope;
    const char *words[6];
    size_t operands;
    const char *error;
} rows[] = {
    { "the command keeps its options", OPTIONS_RUN, { "ls", "--quiet", "--" }, 3, NULL },
    { "a command that starts with a dash", OPTIONS_RUN, { "--", "-p" }, 1, NULL },
    { "options after operands", OPTIONS_EXPLAIN, { "read", "x", "-p", "a" }, 2, NULL },
    { "longest name", OPTIONS_RUN, { "--name", NAME_64 }, 0, NULL },
    { "name too long", OPTIONS_RUN, { "--name=x" NAME_64 }, 0, "at most 64" },
    { "name starts with a dot", OPTIONS_RUN, { "--name", ".a" }, 0, "not a name" },
    { "name holds a slash", OPTIONS_RUN, { "--name", "a/b" }, 0, "not a name" },
    { "no abbreviation", OPTIONS_RUN, { "--qui" }, 0, "unknown option --qui" },
    { "another command's option", OPTIONS_RUN, { "--json" }, 0, "unknown option" },
    { "two policies", OPTIONS_RUN, { "-p", "a", "-p", "b" }, 0, "extends" },
    { "no value", OPTIONS_RUN, { "-p" }, 0, "needs a value" },
    { "the separator is no value", OPTIONS_RUN, { "-p", "--", "ls" }, 0, "needs a value" },
    { "empty value", OPTIONS_RUN, { "--allow-write", "" }, 0, "needs a value" },
    { "value for a flag", OPTIONS_RUN, { "--quiet=no" }, 0, "takes no value" },
    { "unknown engine", OPTIONS_RUN, { "--engine", "bpf" }, 0, "auto, lsm or landlock" },
    { "bad timeout", OPTIONS_RUN, { "--timeout", "soon" }, 0, "--timeout: " },
    { "no mode", OPTIONS_RUN, { "--mode=warn" }, 0, "use enforce or audit" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SCOPED(arena_release) struct arena arena = { 0 };
    struct options options = { 0 };
    struct error err = { 0 };

    assert_int_equal(options_parse(&arena, row->scope, row->words, &options, &err) < 0,
                     row->error != NULL);
    assert_int_equal(options.operands.count, row->operands);
    if (row->error)
        assert_non_null(strstr(err.text, row->error));
}

static void values_are_stored(void **state)
{
    static const char *const words[] = { "--allow-read=a=b",
                                         "--allow-read",
                                         "c",
                                         "--timeout=2s",
                                         "--engine",
                                         "lsm",
                                         "--quiet",
                                         "-p",
                                         "p.yaml",
                                         NULL };
    SCOPED(arena_release) struct arena arena = { 0 };
    struct options options;
    struct error err;

    (void)state;
    assert_int_equal(options_parse(&arena, OPTIONS_RUN, words, &options, &err), 0);
    assert_int_equal(options.allow_read.count, 2);
    assert_string_equal(options.allow_read.items[0], "a=b");
    assert_int_equal(options.timeout_ms, 2000);
    assert_int_equal(options.engine, POLICY_ENGINE_LSM);
    assert_string_equal(options.policy, "p.yaml");
    assert_true(options.quiet);
    assert_false(options.best_effort);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(values_are_stored) };

    return ROWS_RUN(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}
