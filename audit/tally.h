/* audit/tally.h: count texts in bounded memory. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TALLY_MAX_KEYS = 16384, TALLY_MAX_BYTES = 4 << 20 };

struct tally_entry {
    uint64_t count, order;
    const char *label, *text; /* the key */
};

/* Ready for use when zeroed. When it is full it forgets the rarer half, and its counts are then
 * lower bounds. */
struct tally {
    void *tree;
    struct tally_entry **entries;
    size_t count, bytes;
    uint64_t next_order;
    bool has_forgotten;
};

void tally_add(struct tally *tally, const char *label, const char *text, uint64_t count);

/* Puts the largest first in `entries`, and the newer of two equals. */
void tally_sort(struct tally *tally);

void tally_release(struct tally *tally);
