/* bundle/signature.c: a detached signature, in minisign's format. */
#include "bundle/signature.h"

#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"

#define TRUSTED "trusted comment: "
/* The signature is of the file's BLAKE2b hash. With MINISIGN_ALGORITHM, it is of the file. */
#define PREHASHED "ED"

struct signature {
    struct signature_head {
        uint8_t algorithm[MINISIGN_TAG_BYTES];
        uint8_t id[MINISIGN_ID_BYTES];
        uint8_t proof[crypto_sign_BYTES];
    } head;
    const char *comment;
    uint8_t comment_proof[crypto_sign_BYTES];
};

static bool has_algorithm(const struct signature *signature, const char *tag)
{
    return memcmp(signature->head.algorithm, tag, MINISIGN_TAG_BYTES) == 0;
}

static ProtobufCBinaryData hash_of(struct arena *arena, ProtobufCBinaryData bytes)
{
    uint8_t *hash = arena_alloc(arena, crypto_generichash_BYTES_MAX);

    crypto_generichash(hash, crypto_generichash_BYTES_MAX, bytes.data, bytes.len, NULL, 0);
    return (ProtobufCBinaryData){ crypto_generichash_BYTES_MAX, hash };
}

/* What the second proof is of. */
static ProtobufCBinaryData with_comment(struct arena *arena, const struct signature *signature)
{
    const size_t size = crypto_sign_BYTES + strlen(signature->comment);
    uint8_t *bytes = arena_alloc(arena, size + 1);

    stpcpy(mempcpy(bytes, signature->head.proof, crypto_sign_BYTES), signature->comment);
    return (ProtobufCBinaryData){ size, bytes };
}

char *signature_make(struct arena *arena, const struct secret_key *key,
                     ProtobufCBinaryData signed_bytes, const char *comment)
{
    struct signature made = { .head.algorithm = PREHASHED, .comment = comment };
    const ProtobufCBinaryData hash = hash_of(arena, signed_bytes);

    memcpy(made.head.id, key->core.id, sizeof(made.head.id));
    crypto_sign_detached(made.head.proof, NULL, hash.data, hash.len, key->core.key);

    const ProtobufCBinaryData both = with_comment(arena, &made);

    crypto_sign_detached(made.comment_proof, NULL, both.data, both.len, key->core.key);
    return arena_printf(arena,
                        MINISIGN_COMMENT "signature of a Picket bundle\n%s\n" TRUSTED "%s\n%s\n",
                        minisign_encode(arena, &made.head, sizeof(made.head)), comment,
                        minisign_encode(arena, made.comment_proof, sizeof(made.comment_proof)));
}

static bool parse(struct arena *arena, ProtobufCBinaryData file, struct signature *out)
{
    char *rest = arena_strndup(arena, (const char *)file.data, file.len);
    const char *head = minisign_take_first(&rest), *comment = minisign_take_line(&rest);

    if (!minisign_decode(head, &out->head, sizeof(out->head)) ||
        !text_starts_with(comment, TRUSTED))
        return false;
    out->comment = comment + strlen(TRUSTED);
    return minisign_decode(minisign_take_line(&rest), out->comment_proof, crypto_sign_BYTES) &&
           (has_algorithm(out, PREHASHED) || has_algorithm(out, MINISIGN_ALGORITHM));
}

static bool proves(const uint8_t *proof, ProtobufCBinaryData bytes,
                   const struct minisign_public *key)
{
    return crypto_sign_verify_detached(proof, bytes.data, bytes.len, key->key) == 0;
}

int signature_check(ProtobufCBinaryData signature, ProtobufCBinaryData signed_bytes,
                    const ProtobufCBinaryData *keys, size_t key_count, size_t *out_index,
                    struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct signature parsed;
    bool knows_key = false;

    if (signature.len == 0)
        return error_set(err, EBADMSG,
                         "it has no signature; publish the " SIGNATURE_ENDING " file that `picket "
                         "bundle sign` writes beside it");
    if (signature.len > MINISIGN_MAX_FILE || !parse(&arena, signature, &parsed))
        return error_set(err, EBADMSG,
                         "its signature is not in minisign's format; make it again with `picket "
                         "bundle sign`");
    if (has_algorithm(&parsed, PREHASHED))
        signed_bytes = hash_of(&arena, signed_bytes);
    for (size_t i = 0; i < key_count; i++) {
        const struct minisign_public *key = (const struct minisign_public *)keys[i].data;

        if (keys[i].len != sizeof(*key) || memcmp(key->id, parsed.head.id, sizeof(key->id)) != 0)
            continue;
        knows_key = true;
        if (proves(parsed.head.proof, signed_bytes, key) &&
            proves(parsed.comment_proof, with_comment(&arena, &parsed), key)) {
            *out_index = i;
            return 0;
        }
    }
    if (knows_key)
        return error_set(
            err, EBADMSG,
            "its signature does not fit it, so one of the two has changed since it was "
            "signed; publish the pair again");
    return error_set(
        err, EKEYREJECTED,
        "its signature names the key %s, which is not trusted; sign it with one that is",
        minisign_show_id(&arena, parsed.head.id));
}
