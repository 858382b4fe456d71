/* tests/unit/policy/environment_test.c: which variables come into a sandbox. */
#include "policy/environment.h"

#include "base/arena.h"
#include "base/error.h"
#include "tests/unit/policy/load_summary.h"
#include "tests/unit/policy/named_rows.h"

static const struct row {
    const char *name, *section, *kept;
} rows[] = {
    { "the usual ones", "{}", " PATH=/bin LC_ALL=C" },
    { "passed", "{pass: [GH_*, MISSING]}", " PATH=/bin LC_ALL=C GH_A=1=2 GH_TOKEN=t" },
    { "deny beats pass", "{pass: GH_*, deny: '*TOKEN'}", " PATH=/bin LC_ALL=C GH_A=1=2" },
    { "deny beats the usual", "{deny: LC_*}", " PATH=/bin" },
    { "deny beats set", "{set: {A: a, B: b}, deny: A}", " PATH=/bin LC_ALL=C B=b" },
    { "set beats the caller", "{set: {PATH: /x}}", " LC_ALL=C PATH=/x" },
    { "everything", "{pass: '*', deny: GH_*}", " PATH=/bin PATHS=p LC_ALL=C" },
};

static void check_row(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct row *row = *state;
    const char *variables[] = { "PATH=/bin",  "PATHS=p",    "LC_ALL=C", "GH_A=1=2",
                                "GH_TOKEN=t", "PATH=/late", "TERM",     "=odd" };
    const struct policy_request request =
        load_summary_text(&arena, arena_printf(&arena, "environment: %s", row->section));
    struct error err = { 0 };
    struct policy policy;
    const char *joined = "";

    assert_int_equal(policy_load(&arena, &request, &policy, &err), 0);

    const struct policy_words kept = environment_filter(
        &arena, &policy, &(struct policy_words){ variables, COUNT_OF(variables) });
    for (size_t i = 0; i < kept.count; i++)
        joined = arena_printf(&arena, "%s %s", joined, kept.items[i]);
    assert_string_equal(joined, row->kept);
}

static void put_adds_or_replaces(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct policy_words environment = { 0 };

    (void)state;
    environment_put(&arena, &environment, "AB", "1");
    assert_null(environment_get(&environment, "A"));
    environment_put(&arena, &environment, "A", "2");
    environment_put(&arena, &environment, "AB", "");
    assert_int_equal(environment.count, 2);
    assert_string_equal(environment_get(&environment, "A"), "2");
    assert_string_equal(environment_get(&environment, "AB"), "");
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows) + 1] = { cmocka_unit_test(put_adds_or_replaces) };

    NAME_ROWS(tests + 1, rows, name, check_row);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
