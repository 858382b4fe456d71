/* bpf/table.h: run a key through a sandbox's table. shared.h gives the format. */
#pragma once
#include "bpf/text.h"

enum { TABLE_STRIDE = 16 }; /* bytes to a loop step */

/* Every table lies in one array. Giving each a map of its own would make a start wait for an RCU
 * grace period, and would cost a helper call for each byte. */
struct table_store {
    __u32 cells[TABLE_STORE_CELLS + TABLE_COLUMN_VERDICT + 1];
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(pinning, LIBBPF_PIN_BY_NAME);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct table_store));
} tables SEC(".maps");

/* Offsets are in bytes, which saves two shifts for each byte of a key. */
struct cursor {
    const char *store;
    __u64 first; /* where the table starts */
    __u64 cell;  /* the one whose value is the state */
};

static __always_inline bool cursor_open(struct cursor *cursor, __u32 table)
{
    const __u32 only = 0;

    *cursor = (struct cursor){ bpf_map_lookup_elem(&tables, &only), table * sizeof(__u32),
                               TABLE_START << TABLE_LABEL_BITS };
    return cursor->store != NULL;
}

/* Where a cell's value points. The mask also drops the two bits of the label that the shift
 * leaves. */
static __always_inline const __u32 *cursor_follow(const struct cursor *cursor, __u64 cell)
{
    __u64 offset = cell >> (TABLE_LABEL_BITS - 2);

    OPAQUE(offset);
    offset += cursor->first;
    OPAQUE(offset);
    offset &= (TABLE_STORE_CELLS - 1) * sizeof(__u32);
    /* Spelled out, since the compiler would copy the pointer first. */
    __asm__("%0 += %1" : "+r"(offset) : "r"(cursor->store));
    return (const __u32 *)offset;
}

static __always_inline void cursor_advance(struct cursor *cursor, __u8 byte)
{
    const __u32 *row = cursor_follow(cursor, cursor->cell);
    __u64 column = (__u64)byte * sizeof(__u32);

    __asm__("%0 += %1" : "+r"(column) : "r"(row));
    cursor->cell =
        *(volatile const __u8 *)column == byte ? *(const __u32 *)column : row[TABLE_COLUMN_DEFAULT];
}

static __always_inline const struct table_verdict *cursor_verdict(const struct cursor *cursor)
{
    return (const void *)cursor_follow(cursor,
                                       cursor_follow(cursor, cursor->cell)[TABLE_COLUMN_VERDICT]);
}

struct table_run {
    struct cursor cursor;
    const struct text *text;
};

static long table_stride(__u32 index, struct table_run *run)
{
    struct cursor cursor = run->cursor;
    __u64 at = run->text->start + index * TABLE_STRIDE;

    OPAQUE(at);
    const __u8 *bytes = (const __u8 *)run->text->bytes + (at & (TEXT_MAX - 1));

#pragma clang loop unroll(full)
    for (int i = 0; i < TABLE_STRIDE; i++)
        cursor_advance(&cursor, bytes[i]);
    run->cursor.cell = cursor.cell;
    return cursor_verdict(&cursor)->rights & TABLE_FINAL ? LOOP_DONE : LOOP_AGAIN;
}

VERIFIED_ONCE int table_judge_text(__u32 table, const struct text *text, struct table_verdict *out)
{
    struct table_run run = { .text = text };

    if (!out)
        return 0;
    out->rights = 0;
    if (!text || !cursor_open(&run.cursor, table))
        return 0;

    const __u32 length = text->end - text->start;

    bpf_loop(length / TABLE_STRIDE, table_stride, &run, 0);

    /* The rest of the bytes leave a final state as it is. */
    struct cursor cursor = run.cursor;
    __u64 rest = length % TABLE_STRIDE, at = text->end - rest;

    OPAQUE(at);
    const __u8 *bytes = (const __u8 *)text->bytes + (at & (TEXT_MAX - 1));

#pragma clang loop unroll(disable)
    for (__u64 i = 0; i < rest; i++)
        cursor_advance(&cursor, bytes[i]);
    *out = *cursor_verdict(&cursor);
    return 0;
}

static __always_inline void cursor_advance_number(struct cursor *cursor, const void *number_be,
                                                  int size)
{
    const __u8 *bytes = number_be;

#pragma clang loop unroll(full)
    for (int i = 0; i < size; i++) {
        cursor_advance(cursor, TABLE_KEY_DIGIT(bytes[i] >> 4));
        cursor_advance(cursor, TABLE_KEY_DIGIT(bytes[i] & 0xf));
    }
}

static __always_inline bool endpoint_is_ipv4(const struct endpoint *endpoint)
{
    const __u32 *words = endpoint->address_be;

    return words[0] == 0 && words[1] == 0 && words[2] == bpf_htonl(0xffff);
}

/* The rights to reach `endpoint`; or, with `listening`, to be reached on its port. */
VERIFIED_ONCE int table_judge_endpoint(__u32 table, const struct endpoint *endpoint, int listening,
                                       __u32 *out_rule)
{
    struct cursor cursor;

    if (!endpoint || !out_rule || !cursor_open(&cursor, table))
        return 0;
    if (listening) {
        cursor_advance(&cursor, TABLE_KEY_LISTEN);
    } else {
        if (endpoint_is_ipv4(endpoint)) {
            cursor_advance(&cursor, TABLE_KEY_IPV4);
        } else {
            cursor_advance(&cursor, TABLE_KEY_IPV6);
            cursor_advance_number(&cursor, endpoint->address_be, 3 * sizeof(__u32));
        }
        cursor_advance_number(&cursor, &endpoint->address_be[3], sizeof(__u32));
        cursor_advance(&cursor, TABLE_KEY_PORT);
    }
    cursor_advance_number(&cursor, &endpoint->port_be, sizeof(__u16));

    const struct table_verdict *verdict = cursor_verdict(&cursor);

    *out_rule = verdict->rule[TABLE_NET];
    return (int)(verdict->rights & ~TABLE_FINAL);
}
