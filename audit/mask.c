/* audit/mask.c: keep secrets out of the arguments that are logged. */
#include "audit/mask.h"

#include <sodium/crypto_shorthash.h>
#include <string.h>

#include "audit/shapes.h"
#include "base/arena.h"

enum { HEAD_MASK = 0xffff };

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

static void hide_secrets(const struct mask *mask, const char *word, bool is_cut, bool *hidden)
{
    const size_t length = strlen(word);

    for (size_t at = 0; mask->count > 0 && at + MASK_SHORTEST <= length; at++) {
        const uint32_t head = hash_of(mask->key, word + at, MASK_SHORTEST) & HEAD_MASK;

        for (const struct mask_secret *secret = mask->secrets; secret < mask->secrets + mask->count;
             secret++) {
            const bool fits = secret->length <= length - at;

            if (secret->head == head &&
                (fits ? hash_of(mask->key, word + at, secret->length) == secret->hash : is_cut))
                memset(hidden + at, true, fits ? secret->length : length - at);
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

    for (size_t i = 0; i < words.count; i++) {
        bool *hidden = arena_alloc(arena, strlen(words.items[i]) + 1);

        hide_secrets(mask, words.items[i], is_cut && i + 1 == words.count, hidden);
        shapes_hide(i > 0 ? words.items[i - 1] : "", words.items[i], hidden);
        masked[i] = without_hidden(arena, words.items[i], hidden);
    }
    return (struct event_words){ masked, words.count };
}
