/* audit/findings.h: what is wrong with a log, earliest first, in a fixed amount of memory. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FINDINGS_MAX = 20 };

enum finding_kind {
    FINDING_EDITED,
    FINDING_REMOVED,
    FINDING_INSERTED,
    FINDING_REORDERED,
    FINDING_CUT,
    FINDING_REWRITTEN,
    FINDING_UNKNOWN_KEY,
    FINDING_RENAMED,
};

/* A segment's first seq, and a line of it, from 1. Both are 0 if there is no file to point at. */
struct finding_place {
    uint64_t segment, line;
};

struct finding {
    enum finding_kind kind;
    uint64_t seq, last_seq; /* the positions that it is about */
    struct finding_place place;
    const char *detail;
    uint64_t stated_seq;  /* of a line that was inserted */
    uint64_t found_count; /* of removed records that turned up elsewhere */
};

struct findings {
    struct finding items[FINDINGS_MAX];
    size_t count;
    bool has_more;
};

/* One that carries on from another of its kind is merged with that. */
void findings_add(struct findings *findings, struct finding finding);

/* Each of these may turn out to be the other's explanation, and the two become one reordering. */
void findings_add_gap(struct findings *findings, uint64_t seq, uint64_t last_seq,
                      struct finding_place place);
void findings_add_stray(struct findings *findings, uint64_t seq, uint64_t stated_seq,
                        struct finding_place place);

/* If a line that seemed inserted is that record, it becomes a reordering. */
bool findings_claim_stray(struct findings *findings, uint64_t seq);

bool findings_have(const struct findings *findings, enum finding_kind kind);
const char *finding_kind_name(enum finding_kind kind);
