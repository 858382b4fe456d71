/* audit/key.h: the host's Ed25519 key, which signs checkpoints. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

struct arena;
struct error;

/* Both are in the data directory. */
#define KEY_SECRET_FILE "audit.key"
#define KEY_PUBLIC_FILE "audit.pub"

enum { KEY_DIGITS = 64, KEY_SIGNATURE_DIGITS = 128, KEY_SECRET_BYTES = 64, KEY_MAX_IN_SET = 64 };

struct key_public {
    char hex[KEY_DIGITS + 1];
};

struct key_signature {
    char hex[KEY_SIGNATURE_DIGITS + 1];
};

struct key {
    struct key_public public;
    unsigned char secret[KEY_SECRET_BYTES];
};

struct key_set {
    struct key_public keys[KEY_MAX_IN_SET];
    size_t count;
};

/* Reads the key in `directory`, or makes one, and lists it in the public file. -EPERM if the
 * secret file is not the caller's alone, or holds no key. */
int key_open(const char *directory, struct key *out, struct error *err);

struct key_signature key_sign(const struct key *key, const char *text);
bool key_has_signed(const struct key_public *key, const char *text,
                    const struct key_signature *signature);

/* Adds the keys in a file, which has one a line. */
int key_set_read(struct key_set *set, const char *path, struct error *err);

/* False if `hex` is no key, or the set is full. */
bool key_set_add(struct key_set *set, const char *hex);
bool key_set_has(const struct key_set *set, const struct key_public *key);
