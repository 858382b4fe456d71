/* audit/checkpoint.h: a signed statement of what the log held. It is one field of an event, and
 * needs no other, so it holds good in whatever an exporter wraps it. */
#pragma once
#include "audit/chain.h"
#include "audit/key.h"

/* Copies of a checkpoint's line, which show that the log once reached that far. The anchor changes
 * only with the segment, so a copy of the directory that is made under load still agrees with it.
 */
#define CHECKPOINT_LATEST_FILE "checkpoint.json" /* in the data directory */
#define CHECKPOINT_ANCHOR_FILE "anchor.json"     /* the newest segment's first, beside it */

enum { CHECKPOINT_MAX_LINE = 2048 };

struct checkpoint {
    uint64_t first;         /* rotation has dropped whatever came before this record */
    uint64_t through;       /* the record before the checkpoint's own */
    struct chain_hash head; /* that record's hash */
    struct key_public key;
    struct key_signature signature;
};

/* Fills in the last two members. */
void checkpoint_sign(struct checkpoint *checkpoint, const struct key *key);
bool checkpoint_is_signed(const struct checkpoint *checkpoint);

/* `json` is an event. Returns it with the checkpoint as its last field. */
char *checkpoint_splice(struct arena *arena, const char *json, const struct checkpoint *checkpoint);

/* The first takes the field's value, in any layout, and the second a line of the log, for which it
 * is cheap. Neither checks the signature. */
bool checkpoint_from_object(const char *json, size_t length, struct checkpoint *out);
bool checkpoint_from_line(const char *line, size_t length, struct checkpoint *out);

/* Reads one of the two files, and the hash that its line states. -EBADMSG if it has none. */
int checkpoint_load(const char *directory, const char *name, struct checkpoint *out,
                    struct chain_hash *out_hash);
