/* audit/walk.c: follow the chain line by line, and say how each break came about. */
#include "audit/walk.h"

#include "base/scope.h"

static const struct chain_hash unknown = { "" };

struct line {
    const char *text;
    size_t length;
    struct walk_record record;
};

static bool is_known(const struct chain_hash *hash)
{
    return hash->hex[0] != '\0';
}

static bool follows(const struct line *line, const struct chain_hash *before)
{
    if (!is_known(before))
        return false;

    const struct chain_hash due = chain_compute(before, line->text, line->length);

    return chain_equal(&due, &line->record.hash);
}

static bool is_next(const struct line *line, uint64_t seq, const struct chain_hash *before)
{
    return line && line->record.seq == seq && follows(line, before);
}

static void pass(struct walk *walk, uint64_t seq, const struct chain_hash *hash)
{
    walk->next_seq = seq + 1;
    walk->head = *hash;
    walk->unedited = unknown;
}

static void accept(struct walk *walk, const struct walk_record *record,
                   const struct chain_hash *before)
{
    if (record->place.line == 1 && record->place.segment != record->seq && before)
        findings_add(walk->findings,
                     (struct finding){ FINDING_RENAMED, record->seq, .place = record->place,
                                       .detail = "the file is not named for its first record" });
    walk->visit(walk->context, record, before);
    pass(walk, record->seq, &record->hash);
    walk->last_place = record->place;
}

static void add_edit(struct walk *walk, uint64_t last_seq, const char *detail)
{
    findings_add(walk->findings, (struct finding){ FINDING_EDITED, walk->next_seq, last_seq,
                                                   walk->held.place, .detail = detail });
}

static void judge_garbage(struct walk *walk, uint64_t count, const struct line *next)
{
    const uint64_t seq = next ? next->record.seq : 0;
    const uint64_t last_seq = seq > walk->next_seq ? seq - 1 : walk->next_seq + count - 1;

    if (seq == walk->next_seq) {
        findings_add_stray(walk->findings, seq, 0, walk->held.place);
        return;
    }
    add_edit(walk, last_seq, "the line is not a record");
    pass(walk, last_seq, &unknown);
}

/* `next` is NULL at the end. */
static void judge_held(struct walk *walk, const struct line *next)
{
    const struct walk_record *held = &walk->held;
    const uint64_t seq = walk->next_seq, count = MOVE(walk->held_count, 0);
    const bool is_extra = is_next(next, seq, &walk->head);

    if (count == 0)
        return;
    if (held->seq == 0) {
        judge_garbage(walk, count, next);
    } else if (!is_extra && held->seq + 1 == seq && is_next(next, seq, &held->hash)) {
        /* The line before had a good hash, yet the chain goes on from this one. */
        findings_add_stray(walk->findings, held->seq, 0, walk->last_place);
        pass(walk, held->seq, &held->hash);
    } else if (!is_extra && (held->seq == seq || is_next(next, seq + 1, &held->hash))) {
        add_edit(walk, seq,
                 "the hash does not fit; this record was changed, or the one before was replaced");
        pass(walk, seq, &held->hash);
        walk->unedited = walk->held_due;
    } else if (!is_extra && held->seq > seq) {
        findings_add_gap(walk->findings, seq, held->seq - 1, held->place);
        accept(walk, held, NULL);
    } else {
        findings_add_stray(walk->findings, seq, held->seq, held->place);
    }
}

/* Whether the line is the record that is due, as far as can be told. */
static bool try_accept(struct walk *walk, const struct line *line)
{
    const struct walk_record *record = &line->record;
    const struct chain_hash *before = &walk->head;

    if (record->seq != walk->next_seq)
        return false;
    if (!is_known(before) && record->has_checkpoint) {
        before = &record->checkpoint.head;
    } else if (!is_known(before) && record->place.line > 1) {
        accept(walk, record, NULL);
        return true;
    }
    if (!follows(line, before) && !follows(line, before = &walk->unedited))
        return false;
    accept(walk, record, before);
    return true;
}

void walk_line(struct walk *walk, const char *text, size_t length, struct finding_place place)
{
    struct line line = { text, length, { .place = place } };
    struct walk_record *record = &line.record;

    if (chain_stated(text, length, &record->hash))
        record->seq = chain_seq(text, length);
    if (record->seq == 0 && walk->held_count > 0 && walk->held.seq == 0) {
        walk->held_count++;
        return;
    }
    record->has_checkpoint = checkpoint_from_line(text, length, &record->checkpoint);
    if (walk->held_count > 0)
        judge_held(walk, &line);
    if (try_accept(walk, &line))
        return;
    walk->held = *record;
    walk->held_due = record->seq ? chain_compute(&walk->head, text, length) : unknown;
    walk->held_count = 1;
}

void walk_end(struct walk *walk)
{
    judge_held(walk, NULL);
    if (walk->next_seq > 0 && findings_claim_stray(walk->findings, walk->next_seq))
        walk->next_seq++;
}

void walk_start(struct walk *walk, uint64_t seq)
{
    walk_end(walk);
    pass(walk, seq - 1, seq == 1 ? &chain_origin : &unknown);
}
