/* policy/table.c: run a key through a table, as the kernel does. */
#include "policy/table.h"

#include <string.h>

#define NO_STATE UINT32_MAX
#define LABEL_MASK ((1U << TABLE_LABEL_BITS) - 1)

static bool has_row(const struct table *table, uint32_t state)
{
    return table->count > TABLE_COLUMN_VERDICT && state < table->count - TABLE_COLUMN_VERDICT &&
           (table->cells[state + TABLE_COLUMN_DEFAULT] & LABEL_MASK) == 0 &&
           (table->cells[state + TABLE_COLUMN_VERDICT] & LABEL_MASK) == 0;
}

uint32_t table_advance(const struct table *table, uint32_t state, const char *bytes)
{
    for (const unsigned char *at = (const unsigned char *)bytes; *at; at++) {
        if (!has_row(table, state))
            return NO_STATE;

        const uint32_t *row = table->cells + state;
        state =
            row[(row[*at] & LABEL_MASK) == *at ? *at : TABLE_COLUMN_DEFAULT] >> TABLE_LABEL_BITS;
    }
    return state;
}

void table_successors(const struct table *table, uint32_t state, uint32_t out[TABLE_COLUMN_VERDICT])
{
    if (!has_row(table, state)) {
        for (unsigned byte = 0; byte < TABLE_COLUMN_VERDICT; byte++)
            out[byte] = NO_STATE;
        return;
    }

    const uint32_t *row = table->cells + state, usual = row[TABLE_COLUMN_DEFAULT];

    for (unsigned byte = 0; byte < TABLE_COLUMN_VERDICT; byte++)
        out[byte] = ((row[byte] & LABEL_MASK) == byte ? row[byte] : usual) >> TABLE_LABEL_BITS;
}

struct table_verdict table_verdict_at(const struct table *table, uint32_t state)
{
    struct table_verdict verdict = { 0 };

    if (!has_row(table, state))
        return verdict;

    /* Records follow the rows, so an unused cell, which is 0, names none. */
    const size_t index = table->cells[state + TABLE_COLUMN_VERDICT] >> TABLE_LABEL_BITS;
    if (index > 0 && index + sizeof(verdict) / sizeof(uint32_t) <= table->count)
        memcpy(&verdict, table->cells + index, sizeof(verdict));
    return verdict;
}

struct table_verdict table_judge(const struct table *table, const char *key)
{
    return table_verdict_at(table, table_advance(table, TABLE_START, key));
}
