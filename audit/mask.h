/* audit/mask.h: keep secrets out of the arguments that are logged. */
#pragma once
#include "audit/event.h"

#define MASK_TEXT "***"

enum {
    MASK_KEY_BYTES = 16,
    MASK_SHORTEST = 4, /* masking "1" or "on" would garble a command line, and hide no secret */
};

/* A value that is known only by hashes, so that whoever masks it need not hold it. */
struct mask_secret {
    uint64_t hash;
    uint32_t length;
    uint32_t head; /* a few bits of the hash of its start, by which to find it */
};

struct mask {
    const uint8_t *key;
    const struct mask_secret *secrets;
    size_t count;
};

/* `value` has at least MASK_SHORTEST bytes. */
struct mask_secret mask_secret_of(const uint8_t *key, const char *value);

/* Hides the secrets and the well-known shapes of tokens. With `is_cut`, the last word has lost its
 * end, and so may a secret in it. */
struct event_words mask_words(struct arena *arena, const struct mask *mask,
                              struct event_words words, bool is_cut);
