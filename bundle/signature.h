/* bundle/signature.h: a detached signature, in minisign's format. */
#pragma once
#include <protobuf-c/protobuf-c.h>

#include "bundle/secret_key.h"

#define SIGNATURE_ENDING ".minisig"

/* The text of the signature's file. `comment` is one line, and is signed too. */
char *signature_make(struct arena *arena, const struct secret_key *key,
                     ProtobufCBinaryData signed_bytes, const char *comment);

/* Each of `keys` is a struct minisign_public, and `*out_index` says which one signed. */
int signature_check(ProtobufCBinaryData signature, ProtobufCBinaryData signed_bytes,
                    const ProtobufCBinaryData *keys, size_t key_count, size_t *out_index,
                    struct error *err);
