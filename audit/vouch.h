/* audit/vouch.h: hold a log's records against checkpoints, its own and those kept elsewhere. No
 * I/O. */
#pragma once
#include "audit/exported.h"
#include "audit/walk.h"

enum { VOUCH_MAX_COPIES = 2 };

/* The caller sets the first five, and zeroes the rest. */
struct vouch {
    struct findings *findings;
    struct key_set keys; /* those that may sign; if it is empty, the first that is met */
    const struct exported *exported;            /* may be NULL */
    struct checkpoint copies[VOUCH_MAX_COPIES]; /* the host's own, with true signatures */
    size_t copy_count;

    uint64_t start_seq;                    /* where reading began */
    uint64_t first;                        /* where checkpoints say that the log begins */
    uint64_t checkpoint_count;             /* those in the log that hold */
    uint64_t signed_seq;                   /* where the last of them is */
    uint64_t agreed_count, agreed_through; /* the same for the exported */
    size_t next_claim;
    bool has_disagreed;
    uint64_t differing_copy; /* the `through` of one that the log does not fit */
};

/* A walk_visitor, whose context is the vouch. */
void vouch_visit(void *context, const struct walk_record *record, const struct chain_hash *before);

/* Adds what is missing at either end. Its findings have no place. */
void vouch_end(struct vouch *vouch, uint64_t next_seq);
