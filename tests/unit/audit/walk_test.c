/* tests/unit/audit/walk_test.c: what each kind of break in the chain is called. */
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "audit/walk.h"
#include "base/arena.h"
#include "base/scope.h"

enum { RECORDS = 9 };

/* A digit is that record, and a letter before it changes it: b its body, h its hash, s its seq, and
 * f its body with a hash that fits. '?' is a line of garbage. */
static struct row {
    const char *lines, *findings;
} rows[] = {
    { "123456", "" },
    { "b123", "edited 1-1 at 1;" },
    { "12b34", "edited 3-3 at 3;" },
    { "12b3", "edited 3-3 at 3;" },
    { "12h34", "edited 3-3 at 3;" },
    { "12s34", "edited 3-3 at 3;" },
    { "12f345", "edited 4-4 at 4;" },
    { "1b2b34b5", "edited 2-3 at 2;edited 5-5 at 5;" },
    { "12?45", "edited 3-3 at 3;" },
    { "12?67", "edited 3-5 at 3;" },
    { "12??", "edited 3-4 at 3;" },
    { "1245", "removed 3-3 at 3;" },
    { "126", "removed 3-5 at 3;" },
    { "124b56", "removed 3-3 at 3;edited 5-5 at 4;" },
    { "12??34", "inserted 3-3 at 3;" },
    { "12234", "inserted 3-3 at 3;" },
    { "121234", "inserted 3-3 at 3;" },
    { "12b334", "inserted 3-3 at 3;" },
    { "12f334", "inserted 3-3 at 3;" },
    { "1231", "inserted 4-4 at 4;" },
    { "12435", "reordered 3-4 at 3;" },
    { "1243", "reordered 3-4 at 3;" },
    { "1623457", "reordered 2-6 at 2;" },
    { "1345267", "reordered 2-5 at 2;" },
    { "1562347", "reordered 2-6 at 2;" },
};

static char *make_line(struct arena *arena, const struct chain_hash *before, int seq, int body)
{
    return chain_seal(arena, before,
                      arena_printf(arena, "{\"v\":1,\"seq\":%d,\"a\":%d}", seq, body));
}

static char *changed(struct arena *arena, const struct chain_hash *before, int seq, char how)
{
    char *line = make_line(arena, before, seq, how == 'f');
    char *digit = line + strlen(line) - strlen("0\"}");

    if (how == 'b')
        *strchr(line, 'a') = 'b';
    if (how == 's')
        line[strlen("{\"v\":1,\"seq\":")] = '8';
    if (how == 'h')
        *digit = *digit == '0' ? '1' : '0';
    return line;
}

static void ignore(void *context, const struct walk_record *record, const struct chain_hash *before)
{
    (void)context, (void)record, (void)before;
}

static void check_row(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct row *row = *state;
    struct chain_hash hashes[RECORDS + 1] = { chain_origin };
    struct findings findings = { 0 };
    struct walk walk = { .findings = &findings, .visit = ignore };
    struct finding_place place = { 1, 0 };
    const char *told = "";

    for (int seq = 1; seq <= RECORDS; seq++) {
        const char *line = make_line(&arena, &hashes[seq - 1], seq, 0);

        assert_true(chain_stated(line, strlen(line), &hashes[seq]));
    }
    walk_start(&walk, 1);
    for (const char *at = row->lines; *at; at++) {
        const char how = *at >= 'a' ? *at++ : ' ';
        const char *line = *at == '?' ? "?" : changed(&arena, &hashes[*at - '1'], *at - '0', how);

        place.line++;
        walk_line(&walk, line, strlen(line), place);
    }
    walk_end(&walk);
    for (const struct finding *at = findings.items; at < findings.items + findings.count; at++)
        told = arena_printf(&arena, "%s%s %" PRIu64 "-%" PRIu64 " at %" PRIu64 ";", told,
                            finding_kind_name(at->kind), at->seq, at->last_seq, at->place.line);
    assert_string_equal(told, row->findings);
}

static void the_earliest_findings_are_kept(void **state)
{
    struct findings findings = { 0 };

    (void)state;
    for (uint64_t seq = 4 * FINDINGS_MAX; seq > 0; seq -= 2)
        findings_add(&findings, (struct finding){ FINDING_EDITED, seq, .detail = "" });
    assert_true(findings.has_more);
    for (size_t i = 0; i < FINDINGS_MAX; i++)
        assert_int_equal(findings.items[i].seq, 2 * (i + 1));
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows) + 1] = { cmocka_unit_test(
        the_earliest_findings_are_kept) };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        tests[i + 1] = (struct CMUnitTest){ .name = rows[i].lines,
                                            .test_func = check_row,
                                            .initial_state = &rows[i] };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
