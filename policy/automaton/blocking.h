/* policy/automaton/blocking.h: which BLOCKED rule holds for a key, given the exceptions so far. */
#pragma once
#include "policy/automaton/subset.h"

enum {
    BLOCKING_MAX_MARKS = 64 /* entries with exceptions that bear on one key */
};

struct blocking_mark {
    uint32_t entry;
    uint32_t label; /* of a block that an exception may yet lift; 0 if the entry is excepted */
};

/* Holds only what can still matter, so that equal futures tend to have equal words. */
struct blocking {
    uint32_t label; /* of a block that nothing can lift; it ranks after the marks */
    uint32_t mark_count;
    struct blocking_mark marks[BLOCKING_MAX_MARKS]; /* excepted by entry, then blocks by rank */
};

/* Takes in the rules that match at a component's end. With `is_anonymous`, every label is 1.
 * Exhausts the subsets if the marks overflow. */
void blocking_fold(struct blocking *blocking, const struct subset_end *end, bool is_anonymous);

/* The rule to report, or 0 if the key is not blocked. */
uint32_t blocking_label(const struct blocking *blocking);

/* These two copy the words in use, and return their number. */
size_t blocking_save(const struct blocking *blocking, uint32_t *words);
size_t blocking_load(struct blocking *blocking, const uint32_t *words);
