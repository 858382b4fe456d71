/* audit/mask.c: keep secrets out of the arguments that are logged. */
#include "audit/mask.h"

#include <limits.h>
#include <sodium/crypto_shorthash.h>
#include <string.h>

#include "audit/shapes.h"
#include "base/arena.h"

enum { HEAD_MASK = 0xffff, BASE_EFFORT = 1 << 18, EFFORT_PER_BYTE = 16 };

struct search {
    const struct mask *mask;
    uint8_t heads[(HEAD_MASK + 1) / CHAR_BIT];
    int64_t
        effort_left; /* a user chooses both the secrets and the text, and picketd must not stall */
};

_Static_assert(MASK_KEY_BYTES == crypto_shorthash_KEYBYTES, "it is SipHash's key");

static uint64_t hash_of(const uint8_t *key, const char *bytes, size_t size)
{
    uint64_t hash;

    crypto_shorthash((uint8_t *)&hash, (const uint8_t *)bytes, size, key);
    return hash;
}

struct mask_secret mask_secret_of(const uint8_t *key, const char *value)
{
    return (struct mask_secret){ hash_of(key, value, strlen(value)), (uint32_t)strlen(value),
                                 hash_of(key, value, MASK_SHORTEST) & HEAD_MASK };
}

static void hide_at(struct search *search, const char *rest, size_t length, bool is_cut,
                    bool *hidden)
{
    const struct mask *mask = search->mask;
    const uint32_t head = hash_of(mask->key, rest, MASK_SHORTEST) & HEAD_MASK;

    if (!(search->heads[head / CHAR_BIT] & (1U << head % CHAR_BIT)))
        return;
    search->effort_left -= (int64_t)mask->count;
    for (const struct mask_secret *secret = mask->secrets;
         secret < mask->secrets + mask->count && search->effort_left > 0; secret++) {
        const size_t size = secret->length <= length ? secret->length : length;

        if (secret->head != head || (size < secret->length && !is_cut))
            continue;
        search->effort_left -= (int64_t)size;
        if (size < secret->length || hash_of(mask->key, rest, size) == secret->hash)
            memset(hidden, true, size);
    }
}

/* What there is no effort left to search is hidden. */
static void hide_secrets(struct search *search, const char *word, bool is_cut, bool *hidden)
{
    const size_t length = strlen(word);

    search->effort_left += (int64_t)length * EFFORT_PER_BYTE;
    for (size_t at = 0; search->mask->count > 0 && at + MASK_SHORTEST <= length; at++) {
        hide_at(search, word + at, length - at, is_cut, hidden + at);
        if (search->effort_left <= 0) {
            memset(hidden + at, true, length - at);
            return;
        }
    }
}

static const char *without_hidden(struct arena *arena, const char *word, const bool *hidden)
{
    const size_t length = strlen(word);

    if (!memchr(hidden, true, length))
        return word;

    char *masked = arena_alloc(arena, strlen(MASK_TEXT) * length + 1), *end = masked;

    for (size_t at = 0; at < length; at++)
        if (!hidden[at])
            *end++ = word[at];
        else if (at == 0 || !hidden[at - 1])
            end = stpcpy(end, MASK_TEXT);
    return masked;
}

struct event_words mask_words(struct arena *arena, const struct mask *mask,
                              struct event_words words, bool is_cut)
{
    const char **masked = arena_alloc(arena, words.count * sizeof(*masked));
    struct search search = { mask, .effort_left = BASE_EFFORT };

    for (size_t i = 0; i < mask->count; i++)
        search.heads[(mask->secrets[i].head & HEAD_MASK) / CHAR_BIT] |=
            1U << mask->secrets[i].head % CHAR_BIT;
    for (size_t i = 0; i < words.count; i++) {
        bool *hidden = arena_alloc(arena, strlen(words.items[i]) + 1);

        hide_secrets(&search, words.items[i], is_cut && i + 1 == words.count, hidden);
        shapes_hide(i > 0 ? words.items[i - 1] : "", words.items[i], hidden);
        masked[i] = without_hidden(arena, words.items[i], hidden);
    }
    return (struct event_words){ masked, words.count };
}
