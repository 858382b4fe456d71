/* audit/exported.h: find the checkpoints in what a collector has kept. */
#pragma once
#include <stdio.h>

#include "audit/checkpoint.h"

enum { EXPORTED_MAX = 1 << 20 };

/* What a checkpoint says: the record at `through` had this hash, and the checkpoint came next. */
struct exported_claim {
    uint64_t through;
    struct chain_hash head;
};

struct exported {
    struct exported_claim *claims; /* in the order of `through`, each once */
    size_t count;
    struct key_set signers;
};

/* Takes each JSON member "checkpoint" that is one, at any depth and amid any text. Unless `only` is
 * NULL, those of other keys are passed over, as other hosts'. It fails if it takes none, or if one
 * has a bad signature. */
int exported_read(struct arena *arena, FILE *file, const struct key_set *only, struct exported *out,
                  struct error *err);
