/* audit/walk.h: follow the chain line by line, and say how each break came about. No I/O. */
#pragma once
#include "audit/checkpoint.h"
#include "audit/findings.h"

struct walk_record {
    uint64_t seq; /* 0 if the line is no record */
    struct chain_hash hash;
    struct finding_place place;
    bool has_checkpoint;
    struct checkpoint checkpoint;
};

/* Hears of each record that is in its place and not known to be edited. `before` is the hash that
 * it follows, or NULL after a gap. */
typedef void walk_visitor(void *context, const struct walk_record *record,
                          const struct chain_hash *before);

/* The caller sets the first three, and calls walk_start(). */
struct walk {
    struct findings *findings;
    walk_visitor *visit;
    void *context;

    uint64_t next_seq;
    struct chain_hash head;     /* empty if it is not known */
    struct chain_hash unedited; /* what the head was, if its own digits are all that was edited */
    struct finding_place last_place;

    /* A line that does not fit is judged by the one that follows. */
    struct walk_record held;
    struct chain_hash held_due; /* the hash that it should have had */
    uint64_t held_count;        /* more than 1 only for lines that are no records */
};

/* Begins, or begins again, at the segment that starts with `seq`. */
void walk_start(struct walk *walk, uint64_t seq);

/* `text` has no newline, and may hold any bytes. */
void walk_line(struct walk *walk, const char *text, size_t length, struct finding_place place);

void walk_end(struct walk *walk);
