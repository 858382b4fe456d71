/* audit/vouch.c: hold a log's records against checkpoints. */
#include "audit/vouch.h"

#include <sys/param.h>

#include "base/scope.h"

static void add(struct vouch *vouch, enum finding_kind kind, uint64_t seq, uint64_t last_seq,
                const char *detail)
{
    findings_add(vouch->findings, (struct finding){ kind, seq, last_seq, .detail = detail });
}

/* Somewhere in the records after `good_seq`. */
static void add_after(struct vouch *vouch, enum finding_kind kind, uint64_t good_seq,
                      uint64_t last_seq, const char *detail)
{
    add(vouch, kind, MIN(MAX(good_seq + 1, vouch->start_seq), last_seq), last_seq, detail);
}

static void check_own(struct vouch *vouch, const struct walk_record *record,
                      const struct chain_hash *before)
{
    const struct checkpoint *checkpoint = &record->checkpoint;

    if (!record->has_checkpoint || checkpoint->through + 1 != record->seq ||
        (before && !chain_equal(before, &checkpoint->head)) || !checkpoint_is_signed(checkpoint)) {
        add_after(vouch, FINDING_REWRITTEN, vouch->signed_seq, record->seq,
                  "the hashes fit, but the checkpoint that ends these records is false or gone");
        return;
    }
    vouch->first = MAX(vouch->first, checkpoint->first);
    if (vouch->keys.count == 0)
        key_set_add(&vouch->keys, checkpoint->key.hex);
    if (!key_set_has(&vouch->keys, &checkpoint->key)) {
        add_after(vouch, FINDING_UNKNOWN_KEY, vouch->signed_seq, record->seq,
                  "signed with another key; if the host's was replaced, give both with --key");
        return;
    }
    vouch->checkpoint_count++;
    vouch->signed_seq = record->seq;
}

static void check_exported(struct vouch *vouch, const struct walk_record *record)
{
    const struct exported *exported = vouch->exported;

    for (; exported && vouch->next_claim < exported->count; vouch->next_claim++) {
        const struct exported_claim *claim = &exported->claims[vouch->next_claim];

        if (claim->through > record->seq)
            return;
        if (claim->through < record->seq)
            continue;
        if (chain_equal(&claim->head, &record->hash)) {
            vouch->agreed_count++;
            vouch->agreed_through = record->seq;
        } else if (!MOVE(vouch->has_disagreed, true)) {
            add_after(vouch, FINDING_REWRITTEN, vouch->agreed_through, record->seq,
                      exported->signers.count > 1
                          ? "an exported checkpoint differs; if it is another host's, give --key"
                          : "these are not the records that an exported checkpoint signed");
        }
    }
}

void vouch_visit(void *context, const struct walk_record *record, const struct chain_hash *before)
{
    struct vouch *vouch = context;
    const bool starts_segment = before && record->seq > 1 && record->place.line == 1;

    if (record->has_checkpoint || starts_segment)
        check_own(vouch, record, before);
    check_exported(vouch, record);
    for (size_t i = 0; i < vouch->copy_count; i++)
        if (vouch->copies[i].through == record->seq &&
            !chain_equal(&vouch->copies[i].head, &record->hash))
            vouch->differing_copy = vouch->differing_copy ?: record->seq;
}

void vouch_end(struct vouch *vouch, uint64_t next_seq)
{
    const struct exported *exported = vouch->exported;
    uint64_t reached = exported ? exported->claims[exported->count - 1].through + 1 : 0;

    for (size_t i = 0; i < vouch->copy_count; i++) {
        const struct checkpoint *copy = &vouch->copies[i];

        reached = MAX(reached, copy->through + 1);
        /* Or anyone could excuse a removal with a key of their own. */
        if (vouch->keys.count == 0 || key_set_has(&vouch->keys, &copy->key))
            vouch->first = MAX(vouch->first, copy->first);
    }
    vouch->first = vouch->first ?: 1;
    if (vouch->start_seq > vouch->first)
        add(vouch, FINDING_REMOVED, vouch->first, vouch->start_seq - 1,
            "the oldest records are gone, and no checkpoint says that rotation dropped them");
    /* Any other finding of the kind says more nearly where. */
    if (vouch->differing_copy && !findings_have(vouch->findings, FINDING_REWRITTEN))
        add_after(vouch, FINDING_REWRITTEN, vouch->agreed_through, vouch->differing_copy,
                  "these are not the records that the host's copy of a checkpoint signed");
    if (reached >= next_seq)
        add(vouch, FINDING_CUT, MAX(next_seq, vouch->first), reached,
            "the log ends, though a checkpoint shows that it went at least this far");
}
