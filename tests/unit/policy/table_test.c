/* tests/unit/policy/table_test.c: walk a table written out by hand, whole and damaged. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/scope.h"
#include "policy/table.h"

#define CELL(value, label) ((uint32_t)(value) << TABLE_LABEL_BITS | (label))

enum {
    GRANTED = 1, /* the state after a slash */
    NO_RIGHTS = GRANTED + TABLE_COLUMN_VERDICT + 1,
    READABLE = NO_RIGHTS + sizeof(struct table_verdict) / sizeof(uint32_t),
    COUNT = READABLE + sizeof(struct table_verdict) / sizeof(uint32_t),
};

static const uint32_t cells[COUNT] = {
    [TABLE_START + '/'] = CELL(GRANTED, '/'),
    [TABLE_START + TABLE_COLUMN_VERDICT] = CELL(NO_RIGHTS, 0),
    [GRANTED + TABLE_COLUMN_DEFAULT] = CELL(GRANTED, 0),
    [GRANTED + TABLE_COLUMN_VERDICT] = CELL(READABLE, 0),
    [READABLE] = TABLE_BIT(TABLE_READ),
};

static struct row {
    const char *name, *key;
    size_t count, damaged_cell;
    uint32_t damage;
    bool is_readable;
} rows[] = {
    { "a labelled cell", "/", COUNT, .is_readable = true },
    { "the default", "/a\xff", COUNT, .is_readable = true },
    { "another row's cell", "/.", COUNT, .is_readable = true },
    { "no match", "a", COUNT, .is_readable = false },
    { "no cells", "/", 0, .is_readable = false },
    { "a row cut short", "/", GRANTED + TABLE_COLUMN_VERDICT, .is_readable = false },
    { "a record cut short", "/", COUNT - 1, .is_readable = false },
    { "a state outside", "//", COUNT, '/', CELL(COUNT, '/'), false },
    { "a record outside", "/", COUNT, GRANTED + TABLE_COLUMN_VERDICT, CELL(COUNT, 0), false },
    { "a labelled verdict", "/", COUNT, GRANTED + TABLE_COLUMN_VERDICT, CELL(READABLE, 1), false },
};

static void check_row(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct row *row = *state;
    uint32_t *copy = arena_copy(&arena, cells, row->count * sizeof(*cells));

    if (row->damage)
        copy[row->damaged_cell] = row->damage;
    assert_int_equal(table_judge(&(struct table){ copy, row->count }, row->key).rights,
                     row->is_readable ? TABLE_BIT(TABLE_READ) : 0);
}

static void a_lead_holds_the_state_after_each_whole_word(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct table table =
        table_with_lead(&arena, &(struct table){ cells, COUNT }, "/home/alice/src/app");
    const struct table_lead expected = { .cells = { CELL(GRANTED, 0), CELL(GRANTED, 0) },
                                         .mark = TABLE_LEAD_MARK };
    struct table_lead lead;

    (void)state;
    assert_int_equal(table.count, COUNT + sizeof(lead) / sizeof(uint32_t));
    memcpy(&lead, table.cells + COUNT, sizeof(lead));
    assert_memory_equal(lead.words, "/home/alice/src/////////", 3 * sizeof(lead.words[0]));
    assert_memory_equal(lead.cells, expected.cells, sizeof(lead) - sizeof(lead.words));
    assert_int_equal(table_judge(&table, "/a").rights, TABLE_BIT(TABLE_READ));
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows) + 1] = {
        [COUNT_OF(rows)] = cmocka_unit_test(a_lead_holds_the_state_after_each_whole_word)
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        tests[i] = (struct CMUnitTest){ rows[i].name, check_row, .initial_state = &rows[i] };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
