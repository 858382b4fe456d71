/* policy/automaton/byte_set.h: a set of byte values. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum {
    BYTE_VALUES = 256,
    BYTE_SET_WORD_BITS = 64,
    BYTE_SET_WORDS = BYTE_VALUES / BYTE_SET_WORD_BITS,
    BYTE_SET_CONTINUATIONS = 2, /* the word that holds just 0x80-0xbf */
    BYTE_SET_LEADS = 3,         /* and 0xc0-0xff */
};

struct byte_set {
    uint64_t words[BYTE_SET_WORDS];
};

static inline void byte_set_add(struct byte_set *set, unsigned byte)
{
    set->words[byte / BYTE_SET_WORD_BITS] |= 1ULL << (byte % BYTE_SET_WORD_BITS);
}

static inline bool byte_set_has(const struct byte_set *set, unsigned byte)
{
    return (set->words[byte / BYTE_SET_WORD_BITS] >> (byte % BYTE_SET_WORD_BITS)) & 1;
}
