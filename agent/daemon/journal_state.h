/* agent/daemon/journal_state.h: what the journal's files share. */
#pragma once
#include "agent/daemon/flusher.h"
#include "agent/daemon/journal.h"
#include "audit/budget.h"
#include "audit/key.h"
#include "audit/writer.h"
#include "base/error.h"

enum { JOURNAL_RECENT_POLICIES = 64 };

struct journal {
    struct writer writer;
    struct budget budget;
    struct flusher flusher;
    struct unlogged *unlogged;
    bool is_failing;
    struct error failure;    /* the latest */
    uint64_t quiet_from_seq; /* see journal_quiet_from() */

    struct key key;
    bool has_key, has_anchor;
    uint64_t unsigned_since_ms;            /* 0 while a checkpoint covers everything */
    char *unsaved_latest, *unsaved_anchor; /* checkpoints' lines, until the disk has them */
    bool is_trim_due;                      /* the log may be past its budget */

    struct chain_hash recent_policies[JOURNAL_RECENT_POLICIES]; /* touched in this segment */
    uint64_t policy_bytes;
    uint64_t dropped_ns; /* when the last segment that was dropped was written */
    bool is_prune_due, is_policy_failing;
};

/* journal_checkpoint.c */

int journal_open_key(struct daemon *daemon, struct error *err);

/* Ends the segment, starts the next with a checkpoint, and drops the oldest. */
int journal_rotate(struct daemon *daemon, struct error *err);

/* Writes a checkpoint if one is due; at the end, if any line lacks one. */
void journal_sign(struct daemon *daemon, bool is_ending);

/* Saves the copies of checkpoints that have reached the disk. */
void journal_save_checkpoints(struct daemon *daemon);

/* journal_policies.c */

/* For each event that is logged. `sha256` may be NULL. */
void journal_note_policy(struct journal *journal, const char *sha256);

/* Only once every sandbox has been adopted. */
void journal_prune_policies(struct daemon *daemon);
