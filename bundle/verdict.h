/* bundle/verdict.h: decide whether a host takes a bundle. */
#pragma once
#include <stdbool.h>

#include "base/error.h"
#include "sandbox/config.pb-c.h"

struct arena;

struct verdict_case {
    ProtobufCBinaryData archive, signature;
    const ProtobufCBinaryData *keys; /* each is a struct minisign_public */
    size_t key_count;
    const char *name;      /* that it must have; NULL for any */
    bool hides_name;       /* that is from a URL, and may be a secret */
    const FleetPart *held; /* the one in force, or NULL; its policies are not looked at */
};

/* With neither `part` nor `reason`, it is the bundle in force. */
struct verdict {
    FleetPart *part; /* its configuration's `bundle` has the name, and the key that signed */
    const char
        *reason; /* of a refusal: signature, size, archive, manifest, name, version or policy */
    struct error problem;
    const char *sha256;
    const char *name, *key_id; /* these three are set once they are known to be signed */
    uint64_t version;
};

/* Nothing is unpacked until the signature has been found good. */
void verdict_reach(struct arena *arena, const struct verdict_case *asked, struct verdict *out);

/* The same for an archive that is yet to be signed. */
void verdict_reach_unsigned(struct arena *arena, ProtobufCBinaryData archive, struct verdict *out);
