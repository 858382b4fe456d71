/* bpf/short_path.h: judge a path that fits the stack, as nearly all do, with no loop. */
#pragma once
#include "bpf/table.h"

enum {
    SHORT_PATH_STRETCH = 64,
    SHORT_PATH_ENDED = 1 << 30, /* above any cell */
};

/* It ends with a NUL. */
struct short_path {
    __u64 words[TABLE_LEAD_WORDS + SHORT_PATH_STRETCH / sizeof(__u64) * 2];
};

struct short_path_stretch {
    __u8 bytes[SHORT_PATH_STRETCH];
};

/* For a table that starts in the first three quarters of the store, the verifier can see that no
 * cell leads out of it. That saves an addition for each byte. */
static __always_inline bool short_path_suits(__u64 table)
{
    return table <= TABLE_STORE_CELLS - TABLE_MAX_CELLS;
}

/* Returns the table's first cell, or NULL. */
static __always_inline const __u32 *short_path_open(__u64 table)
{
    const __u32 only = 0;
    const struct table_store *store = bpf_map_lookup_elem(&tables, &only);

    if (!store || !short_path_suits(table))
        return NULL;
    OPAQUE(table);
    return store->cells + table;
}

/* As cursor_follow(). */
static __always_inline const __u32 *short_path_follow(const __u32 *first, __u64 cell)
{
    __u64 offset = cell >> (TABLE_LABEL_BITS - 2) & (TABLE_MAX_CELLS - 1) * sizeof(__u32);

    __asm__("%0 += %1" : "+r"(offset) : "r"(first));
    return (const __u32 *)offset;
}

/* Goes on from `cell`. Returns the next cell; or, at a NUL, SHORT_PATH_ENDED and the rights. */
VERIFIED_ONCE int short_path_run(__u64 table, __u64 cell, const struct short_path_stretch *stretch)
{
    const __u32 *first = short_path_open(table), *row = NULL;

    if (!stretch || !first)
        return SHORT_PATH_ENDED;

#pragma clang loop unroll(full)
    for (int i = 0; i < SHORT_PATH_STRETCH; i++) {
        __u64 byte = stretch->bytes[i], column = byte * sizeof(__u32);

        row = short_path_follow(first, cell);
        __asm__("%0 += %1" : "+r"(column) : "r"(row));
        /* A NUL always matches, since it is the default's label. */
        if (*(volatile const __u8 *)column == byte) {
            OPAQUE(byte);
            if (byte == 0)
                goto ended;
            row = (const __u32 *)column;
        }
        cell = *row;
    }
    return (int)(cell & (SHORT_PATH_ENDED - 1));
ended:
    row = short_path_follow(first, row[TABLE_COLUMN_VERDICT]);
    return SHORT_PATH_ENDED |
           (int)(((const struct table_verdict *)row)->rights & (TABLE_BIT(TABLE_RIGHTS) - 1));
}

/* Returns how many words the path shares with the table's lead, and the cell after them. */
static __always_inline __u64 short_path_skip(const struct sandbox_entry *box,
                                             const struct short_path *path, __u32 *cell)
{
    const __u64 place = box->table_cells - sizeof(struct table_lead) / sizeof(__u32);
    const __u32 *first = short_path_open(box->table);

    if (!first)
        return 0;

    const struct table_lead *lead =
        (const void *)short_path_follow(first, place << TABLE_LABEL_BITS);

    if (lead->mark != TABLE_LEAD_MARK)
        return 0;

#pragma clang loop unroll(full)
    for (__u32 i = 0; i < TABLE_LEAD_WORDS; i++) {
        if (lead->words[i] != path->words[i])
            return i;
        *cell = lead->cells[i];
    }
    return TABLE_LEAD_WORDS;
}

/* A path that is too long for this has no rights. */
static __always_inline __u32 short_path_rights(const struct sandbox_entry *box,
                                               const struct short_path *path)
{
    __u32 cell = TABLE_START << TABLE_LABEL_BITS;
    const struct short_path_stretch *rest =
        (const void *)(path->words + short_path_skip(box, path, &cell));

    cell = short_path_run(box->table, cell, rest);
    if (cell < SHORT_PATH_ENDED)
        cell = short_path_run(box->table, cell, rest + 1);
    return cell < SHORT_PATH_ENDED ? 0 : cell;
}
