/* bundle/secret_key.h: a signing key, in minisign's format. Call sodium_init() first. */
#pragma once
#include <sodium/crypto_generichash.h>
#include <sodium/crypto_pwhash_scryptsalsa208sha256.h>

#include "config/minisign.h"

/* As it is stored. */
struct secret_key {
    uint8_t algorithm[MINISIGN_TAG_BYTES];
    uint8_t derivation[MINISIGN_TAG_BYTES]; /* zeros unless it is locked */
    uint8_t checksum_algorithm[MINISIGN_TAG_BYTES];
    uint8_t salt[crypto_pwhash_scryptsalsa208sha256_SALTBYTES];
    uint8_t work_le[sizeof(uint64_t)], memory_le[sizeof(uint64_t)];
    struct secret_key_core {
        uint8_t id[MINISIGN_ID_BYTES];
        uint8_t key[crypto_sign_SECRETKEYBYTES];
        uint8_t checksum[crypto_generichash_BYTES];
    } core; /* what a passphrase hides */
};

void secret_key_generate(struct secret_key *out);

/* Fits SCOPED(). */
void secret_key_wipe(struct secret_key *key);

/* It may be locked. Messages name no file. */
int secret_key_parse(const char *text, struct secret_key *out, struct error *err);
char *secret_key_format(struct arena *arena, const struct secret_key *key);

bool secret_key_is_locked(const struct secret_key *key);

/* Each takes seconds and 1 GiB at minisign's strength. A wrong passphrase gives -EACCES. */
int secret_key_lock(struct secret_key *key, const char *passphrase, struct error *err);
int secret_key_unlock(struct secret_key *key, const char *passphrase, struct error *err);

/* Of a key that is not locked. */
struct minisign_public secret_key_public(const struct secret_key *key);
