/* bundle/secret_key.c: a signing key, in minisign's format. */
#include "bundle/secret_key.h"

#include <endian.h>
#include <sodium.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"

#define SCRYPT "Sc"
#define BLAKE2B "B2"
#define FULL_WORK crypto_pwhash_scryptsalsa208sha256_OPSLIMIT_SENSITIVE
#define FULL_MEMORY crypto_pwhash_scryptsalsa208sha256_MEMLIMIT_SENSITIVE

static uint64_t load_le(const uint8_t *bytes)
{
    uint64_t value_le;

    memcpy(&value_le, bytes, sizeof(value_le));
    return le64toh(value_le);
}

static void store_le(uint8_t *bytes, uint64_t value)
{
    const uint64_t value_le = htole64(value);

    memcpy(bytes, &value_le, sizeof(value_le));
}

static void sum(const struct secret_key *key, uint8_t out[crypto_generichash_BYTES])
{
    crypto_generichash_state state;

    crypto_generichash_init(&state, NULL, 0, crypto_generichash_BYTES);
    crypto_generichash_update(&state, key->algorithm, sizeof(key->algorithm));
    crypto_generichash_update(&state, key->core.id, sizeof(key->core.id));
    crypto_generichash_update(&state, key->core.key, sizeof(key->core.key));
    crypto_generichash_final(&state, out, crypto_generichash_BYTES);
}

/* minisign leaves out the checksum of a key with no passphrase. Signing with halves that do not
 * belong together can give the key away, so they are compared as well. */
static bool is_sound(const struct secret_key *key)
{
    uint8_t checksum[crypto_generichash_BYTES], public[crypto_sign_PUBLICKEYBYTES];
    uint8_t whole[crypto_sign_SECRETKEYBYTES];

    sum(key, checksum);
    crypto_sign_seed_keypair(public, whole, key->core.key);

    const bool has_own_half = sodium_memcmp(whole, key->core.key, sizeof(whole)) == 0;

    sodium_memzero(whole, sizeof(whole));
    return has_own_half && (sodium_is_zero(key->core.checksum, sizeof(checksum)) ||
                            sodium_memcmp(checksum, key->core.checksum, sizeof(checksum)) == 0);
}

void secret_key_generate(struct secret_key *out)
{
    uint8_t public[crypto_sign_PUBLICKEYBYTES];

    *out = (struct secret_key){ .algorithm = MINISIGN_ALGORITHM, .checksum_algorithm = BLAKE2B };
    randombytes_buf(out->core.id, sizeof(out->core.id));
    crypto_sign_keypair(public, out->core.key);
    sum(out, out->core.checksum);
}

void secret_key_wipe(struct secret_key *key)
{
    sodium_memzero(key, sizeof(*key));
}

bool secret_key_is_locked(const struct secret_key *key)
{
    return !sodium_is_zero(key->derivation, sizeof(key->derivation));
}

int secret_key_parse(const char *text, struct secret_key *out, struct error *err)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    SCOPED(secret_key_wipe) struct secret_key key = { 0 };
    char *rest = arena_strdup(&scratch, text);
    struct minisign_public public;

    if (minisign_parse_public(text, &public, err) == 0)
        return error_set(err, EINVAL, "this is a public key; give the .key file");
    if (!minisign_decode(minisign_take_first(&rest), &key, sizeof(key)) ||
        memcmp(key.algorithm, MINISIGN_ALGORITHM, MINISIGN_TAG_BYTES) != 0 ||
        memcmp(key.checksum_algorithm, BLAKE2B, MINISIGN_TAG_BYTES) != 0 ||
        (secret_key_is_locked(&key) && memcmp(key.derivation, SCRYPT, MINISIGN_TAG_BYTES) != 0))
        return error_set(err, EINVAL,
                         "this is no secret key in minisign's format; give the .key file that "
                         "`picket bundle keygen` wrote, unchanged");
    if (secret_key_is_locked(&key)
            ? load_le(key.work_le) > FULL_WORK || load_le(key.memory_le) > FULL_MEMORY
            : !is_sound(&key))
        return error_set(err, EINVAL, "the key is damaged; restore it from a copy");
    *out = key;
    return 0;
}

char *secret_key_format(struct arena *arena, const struct secret_key *key)
{
    return arena_printf(arena, MINISIGN_COMMENT "minisign %ssecret key\n%s\n",
                        secret_key_is_locked(key) ? "encrypted " : "",
                        minisign_encode(arena, key, sizeof(*key)));
}

static int toggle(struct secret_key *key, const char *passphrase, struct error *err)
{
    uint8_t pad[sizeof(key->core)], *core = (uint8_t *)&key->core;

    if (crypto_pwhash_scryptsalsa208sha256(pad, sizeof(pad), passphrase, strlen(passphrase),
                                           key->salt, load_le(key->work_le),
                                           load_le(key->memory_le)) != 0)
        return error_set(err, ENOMEM, "a passphrase needs 1 GiB of memory, and there is less");
    for (size_t i = 0; i < sizeof(pad); i++)
        core[i] ^= pad[i];
    sodium_memzero(pad, sizeof(pad));
    return 0;
}

int secret_key_lock(struct secret_key *key, const char *passphrase, struct error *err)
{
    randombytes_buf(key->salt, sizeof(key->salt));
    store_le(key->work_le, FULL_WORK);
    store_le(key->memory_le, FULL_MEMORY);
    if (toggle(key, passphrase, err) < 0)
        return error_result(err);
    key->derivation[0] = SCRYPT[0];
    key->derivation[1] = SCRYPT[1];
    return 0;
}

int secret_key_unlock(struct secret_key *key, const char *passphrase, struct error *err)
{
    SCOPED(secret_key_wipe) struct secret_key open = *key;

    if (toggle(&open, passphrase, err) < 0)
        return error_result(err);
    if (!is_sound(&open))
        return error_set(err, EACCES, "the passphrase is wrong");
    sodium_memzero(open.derivation, sizeof(open.derivation));
    *key = open;
    return 0;
}

struct minisign_public secret_key_public(const struct secret_key *key)
{
    struct minisign_public public = { .algorithm = MINISIGN_ALGORITHM };

    memcpy(public.id, key->core.id, sizeof(public.id));
    crypto_sign_ed25519_sk_to_pk(public.key, key->core.key);
    return public;
}
