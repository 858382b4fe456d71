/* policy/automaton/intern.c: number distinct sequences of words, with an open-addressed hash
 * table. */
#include "policy/automaton/intern.h"

#include <stdbool.h>
#include <string.h>

#include "base/arena.h"

enum {
    FIRST_SLOTS = 64,
    FIRST_WORDS = 256,
};

struct intern_slot {
    uint32_t hash;
    uint32_t id_plus_one;
};

static uint32_t hash_of(const uint32_t *key, size_t length)
{
    uint64_t hash = length;

    for (size_t i = 0; i < length; i++)
        hash = ((hash << 23 | hash >> 41) ^ key[i]) * 0x9e3779b97f4a7c15ULL;
    return (uint32_t)(hash >> 32);
}

static bool is_key(const struct intern *intern, uint32_t id, const uint32_t *key, size_t length)
{
    const uint32_t *words = intern_key(intern, id);

    if (intern_length(intern, id) != length)
        return false;
    while (length > 0 && words[length - 1] == key[length - 1])
        length--;
    return length == 0;
}

static struct intern_slot *slot_for(const struct intern *intern, uint32_t hash, const uint32_t *key,
                                    size_t length)
{
    for (size_t i = hash;; i++) {
        struct intern_slot *slot = &intern->slots[i & (intern->slot_count - 1)];

        if (!slot->id_plus_one ||
            (slot->hash == hash && is_key(intern, slot->id_plus_one - 1, key, length)))
            return slot;
    }
}

static void grow_slots(struct intern *intern)
{
    intern->slot_count = intern->slot_count ? 4 * intern->slot_count : FIRST_SLOTS;
    if (intern->slot_count > intern->slot_room) {
        intern->ends =
            arena_resize(intern->arena, intern->ends, intern->count * sizeof(*intern->ends),
                         intern->slot_count * sizeof(*intern->ends));
        intern->slots = arena_resize(intern->arena, intern->slots, 0,
                                     intern->slot_count * sizeof(*intern->slots));
        intern->slot_room = intern->slot_count;
    }
    memset(intern->slots, 0, intern->slot_count * sizeof(*intern->slots));
    for (uint32_t id = 0; id < intern->count; id++) {
        const uint32_t *key = intern_key(intern, id);
        const size_t length = intern_length(intern, id);
        const uint32_t hash = hash_of(key, length);

        *slot_for(intern, hash, key, length) = (struct intern_slot){ hash, id + 1 };
    }
}

static void append_key(struct intern *intern, const uint32_t *key, size_t length)
{
    if (intern->word_count + length >= intern->word_room) {
        intern->word_room = 2 * (intern->word_count + length) + FIRST_WORDS;

        uint32_t *words = arena_alloc(intern->arena, intern->word_room * sizeof(*words));
        intern->words = intern->words
                            ? memcpy(words, intern->words, intern->word_count * sizeof(*words))
                            : words;
    }
    memcpy(intern->words + intern->word_count, key, length * sizeof(*key));
    intern->word_count += length;
    intern->ends[intern->count++] = (uint32_t)intern->word_count;
}

uint32_t intern_add(struct intern *intern, const uint32_t *key, size_t length)
{
    const uint32_t hash = hash_of(key, length);

    if (4 * intern->count >= 3 * intern->slot_count)
        grow_slots(intern);

    struct intern_slot *slot = slot_for(intern, hash, key, length);
    if (!slot->id_plus_one) {
        append_key(intern, key, length);
        *slot = (struct intern_slot){ hash, (uint32_t)intern->count };
    }
    return slot->id_plus_one - 1;
}

uint32_t intern_find(const struct intern *intern, const uint32_t *key, size_t length)
{
    if (intern->count == 0)
        return INTERN_ABSENT;
    return slot_for(intern, hash_of(key, length), key, length)->id_plus_one - 1;
}

void intern_clear(struct intern *intern)
{
    intern->count = intern->word_count = intern->slot_count = 0;
}
