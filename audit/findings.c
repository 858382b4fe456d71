/* audit/findings.c: what is wrong with a log, earliest first. */
#include "audit/findings.h"

#include <string.h>
#include <sys/param.h>

static const char *const names[] = {
    [FINDING_EDITED] = "edited",
    [FINDING_REMOVED] = "removed",
    [FINDING_INSERTED] = "inserted",
    [FINDING_REORDERED] = "reordered",
    [FINDING_CUT] = "cut",
    [FINDING_REWRITTEN] = "rewritten",
    [FINDING_UNKNOWN_KEY] = "unknown-key",
    [FINDING_RENAMED] = "renamed",
};

const char *finding_kind_name(enum finding_kind kind)
{
    return names[kind];
}

void findings_add(struct findings *findings, struct finding finding)
{
    size_t at = 0;

    finding.last_seq = MAX(finding.seq, finding.last_seq);
    for (; at < findings->count && findings->items[at].seq <= finding.seq; at++) {
        struct finding *earlier = &findings->items[at];

        if (earlier->kind == finding.kind && strcmp(earlier->detail, finding.detail) == 0 &&
            finding.seq <= earlier->last_seq + (finding.kind != FINDING_INSERTED)) {
            earlier->last_seq = MAX(earlier->last_seq, finding.last_seq);
            earlier->stated_seq = 0;
            return;
        }
    }
    findings->has_more |= findings->count == FINDINGS_MAX;
    if (at == FINDINGS_MAX)
        return;
    findings->count = MIN(findings->count + 1, FINDINGS_MAX);
    memmove(&findings->items[at + 1], &findings->items[at],
            (findings->count - at - 1) * sizeof(finding));
    findings->items[at] = finding;
}

static void make_reordered(struct finding *finding, uint64_t last_seq)
{
    finding->kind = FINDING_REORDERED;
    finding->last_seq = last_seq;
    finding->detail = "the records are there, in another order";
}

bool findings_claim_stray(struct findings *findings, uint64_t seq)
{
    for (size_t i = 0; i < findings->count; i++) {
        if (findings->items[i].kind == FINDING_INSERTED && findings->items[i].stated_seq == seq) {
            make_reordered(&findings->items[i], seq);
            return true;
        }
    }
    return false;
}

void findings_add_gap(struct findings *findings, uint64_t seq, uint64_t last_seq,
                      struct finding_place place)
{
    if (seq == last_seq && findings_claim_stray(findings, seq))
        return;
    findings_add(findings, (struct finding){ FINDING_REMOVED, seq, last_seq, place,
                                             .detail = "missing before this line" });
}

void findings_add_stray(struct findings *findings, uint64_t seq, uint64_t stated_seq,
                        struct finding_place place)
{
    for (size_t i = 0; i < findings->count; i++) {
        struct finding *gap = &findings->items[i];

        if (gap->kind != FINDING_REMOVED || stated_seq < gap->seq || stated_seq > gap->last_seq)
            continue;
        if (++gap->found_count > gap->last_seq - gap->seq)
            make_reordered(gap, seq - 1);
        return;
    }
    findings_add(findings, (struct finding){ FINDING_INSERTED, seq, .place = place,
                                             .detail = "the line is no part of the chain",
                                             .stated_seq = stated_seq });
}

bool findings_have(const struct findings *findings, enum finding_kind kind)
{
    for (size_t i = 0; i < findings->count; i++)
        if (findings->items[i].kind == kind)
            return true;
    return false;
}
