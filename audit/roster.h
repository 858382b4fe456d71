/* audit/roster.h: count the sandboxes in a report, and those that were weaker than written.
 *
 * Only a `start` event says what was weaker, and a filter may have left that out. */
#pragma once
#include "audit/event.h"
#include "audit/tally.h"

enum { ROSTER_MAX_KNOWN = 16384 };

/* Ready for use when zeroed. Past its limit it forgets a sandbox, an ended one if it can. */
struct roster {
    void *tree;
    struct roster_entry **known;
    size_t next;

    uint64_t count, weaker_count, unknown_count; /* unknown: its start is not in the log */
    struct tally weaker;                         /* of a sandbox, and its shortfalls */
    struct tally limits;                         /* of each standing limit */
};

/* A sandbox counts from its first event that `is_match`. */
void roster_add(struct roster *roster, const struct audit_event *event, bool is_match);

void roster_release(struct roster *roster);
