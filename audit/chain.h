/* audit/chain.h: the hash that ends each line of the log, and ties it to the line before. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct arena;

/* Most readers of JSON hold numbers as doubles, which are exact only this far. */
#define CHAIN_MAX_SEQ ((UINT64_C(1) << 53) - 1)

enum {
    CHAIN_DIGITS = 64,
    CHAIN_FIELD_BYTES = sizeof(",\"hash\":\"\"") - 1 + CHAIN_DIGITS, /* what a line grows by */
};

/* A SHA-256, in lower case. */
struct chain_hash {
    char hex[CHAIN_DIGITS + 1];
};

/* What the first line follows. */
extern const struct chain_hash chain_origin;

/* `json` is an object on one line. Returns it with the hash as its last field. */
char *chain_seal(struct arena *arena, const struct chain_hash *before, const char *json);

/* These take a line without its newline, which may hold any bytes. The first gives 0, and the
 * second false, if the line has no such field in its place. */
uint64_t chain_seq(const char *line, size_t length);
bool chain_stated(const char *line, size_t length, struct chain_hash *out);

/* The hash that a line should state. It must state one. */
struct chain_hash chain_compute(const struct chain_hash *before, const char *line, size_t length);

struct chain_hash chain_hash_bytes(const void *bytes, size_t size);
bool chain_equal(const struct chain_hash *left, const struct chain_hash *right);

/* Whether `text` is exactly that many hexadecimal digits, in lower case. */
bool chain_is_hex(const char *text, size_t digits);
