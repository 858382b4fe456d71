/* policy/automaton/intern.h: number distinct sequences of words from 0, in the order first seen. */
#pragma once
#include <stddef.h>
#include <stdint.h>

struct arena;

/* Ready for use when zeroed but for `arena`. */
struct intern {
    struct arena *arena;
    size_t count;
    uint32_t *ends; /* of each key in `words` */
    uint32_t *words;
    size_t word_count, word_room;
    struct intern_slot *slots;
    size_t slot_count, slot_room;
};

/* The number is the old `count` if the key is new. */
uint32_t intern_add(struct intern *intern, const uint32_t *key, size_t length);

/* INTERN_ABSENT if the key was never added. */
#define INTERN_ABSENT UINT32_MAX
uint32_t intern_find(const struct intern *intern, const uint32_t *key, size_t length);

/* Forgets every key, in constant time, and keeps the memory. */
void intern_clear(struct intern *intern);

/* Valid until intern_clear(). */
static inline const uint32_t *intern_key(const struct intern *intern, uint32_t id)
{
    return intern->words + (id ? intern->ends[id - 1] : 0);
}

static inline size_t intern_length(const struct intern *intern, uint32_t id)
{
    return intern->ends[id] - (id ? intern->ends[id - 1] : 0);
}
