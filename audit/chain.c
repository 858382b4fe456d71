/* audit/chain.c: the hash that ends each line of the log, and ties it to the line before. */
#include "audit/chain.h"

#include <sodium.h>
#include <string.h>

#include "base/arena.h"

#define SEQ_START "{\"v\":1,\"seq\":"
#define HASH_START ",\"hash\":\""
#define HASH_END "\"}"

enum { TAIL_BYTES = CHAIN_FIELD_BYTES + 1, DECIMAL = 10 };

const struct chain_hash chain_origin = {
    "0000000000000000000000000000000000000000000000000000000000000000"
};

static struct chain_hash digest(const char *prefix, const void *bytes, size_t size)
{
    unsigned char sum[crypto_hash_sha256_BYTES];
    crypto_hash_sha256_state state;
    struct chain_hash hash;

    crypto_hash_sha256_init(&state);
    crypto_hash_sha256_update(&state, (const unsigned char *)prefix, strlen(prefix));
    crypto_hash_sha256_update(&state, bytes, size);
    crypto_hash_sha256_final(&state, sum);
    sodium_bin2hex(hash.hex, sizeof(hash.hex), sum, sizeof(sum));
    return hash;
}

char *chain_seal(struct arena *arena, const struct chain_hash *before, const char *json)
{
    const size_t body = strlen(json) - 1;
    const struct chain_hash hash = digest(before->hex, json, body);
    char *line = arena_alloc(arena, body + TAIL_BYTES + 1);

    stpcpy(stpcpy(stpcpy(mempcpy(line, json, body), HASH_START), hash.hex), HASH_END);
    return line;
}

uint64_t chain_seq(const char *line, size_t length)
{
    size_t at = strlen(SEQ_START);
    uint64_t seq = 0;

    if (length < at || memcmp(line, SEQ_START, at) != 0)
        return 0;
    for (; at < length && line[at] >= '0' && line[at] <= '9' && seq <= CHAIN_MAX_SEQ; at++)
        seq = seq * DECIMAL + (uint64_t)(line[at] - '0');
    return seq <= CHAIN_MAX_SEQ ? seq : 0;
}

bool chain_stated(const char *line, size_t length, struct chain_hash *out)
{
    struct chain_hash hash = { 0 };

    if (length <= TAIL_BYTES)
        return false;

    const char *tail = line + length - TAIL_BYTES, *digits = tail + strlen(HASH_START);

    memcpy(hash.hex, digits, CHAIN_DIGITS);
    if (memcmp(tail, HASH_START, strlen(HASH_START)) != 0 ||
        memcmp(digits + CHAIN_DIGITS, HASH_END, strlen(HASH_END)) != 0 ||
        !chain_is_hex(hash.hex, CHAIN_DIGITS))
        return false;
    *out = hash;
    return true;
}

struct chain_hash chain_compute(const struct chain_hash *before, const char *line, size_t length)
{
    return digest(before->hex, line, length - TAIL_BYTES);
}

struct chain_hash chain_hash_bytes(const void *bytes, size_t size)
{
    return digest("", bytes, size);
}

bool chain_equal(const struct chain_hash *left, const struct chain_hash *right)
{
    return strcmp(left->hex, right->hex) == 0;
}

bool chain_is_hex(const char *text, size_t digits)
{
    return strspn(text, "0123456789abcdef") == digits && text[digits] == '\0';
}
