/* config/minisign.h: the lines that minisign's files are made of, and its public keys. */
#pragma once
#include <sodium/crypto_sign.h>
#include <stdbool.h>
#include <stdint.h>

struct arena;
struct error;

#define MINISIGN_COMMENT "untrusted comment: "
#define MINISIGN_ALGORITHM "Ed"

enum { MINISIGN_TAG_BYTES = 2, MINISIGN_ID_BYTES = 8, MINISIGN_MAX_FILE = 16 << 10 };

struct minisign_public {
    uint8_t algorithm[MINISIGN_TAG_BYTES];
    uint8_t id[MINISIGN_ID_BYTES];
    uint8_t key[crypto_sign_PUBLICKEYBYTES];
};

/* Cuts the next line off `*text`. Past the end, it is "". */
char *minisign_take_line(char **text);

/* The same for the first line that is neither blank nor the untrusted comment. */
char *minisign_take_first(char **text);

/* Whether the line is the base64 of exactly `size` bytes. */
bool minisign_decode(const char *line, void *out, size_t size);

char *minisign_encode(struct arena *arena, const void *bytes, size_t size);

/* As minisign prints it. */
char *minisign_show_id(struct arena *arena, const uint8_t id[MINISIGN_ID_BYTES]);

/* `text` is a key's file, or only its second line. Messages have no position. */
int minisign_parse_public(const char *text, struct minisign_public *out, struct error *err);

char *minisign_format_public(struct arena *arena, const struct minisign_public *key);
