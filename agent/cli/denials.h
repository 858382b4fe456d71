/* agent/cli/denials.h: count a run's denials, and word them for the user.
 *
 * The bounds are for each kind, so that a flood of one kind does not hide another. Text that is
 * returned has no control character but the newlines between lines. */
#pragma once
#include "agent/cli/advice.h"
#include "audit/event.h"
#include "base/arena.h"

enum {
    DENIALS_SHOWN = 40, /* as they happen */
    DENIALS_KEPT = 100, /* for the summary */
};

/* Ready for use when zeroed. */
struct denials {
    struct arena arena;
    struct audit_event *kept; /* the first of each, with the total count */
    size_t kept_count, kept_of_kind[EVENT_LOSS];
    const char **lines;
    size_t line_count, lines_taken;
    bool said_enough;
    uint64_t denied, spared, left_out, lost; /* attempts */
};

/* Takes any event, and copies what it keeps. */
void denials_add(struct denials *denials, const struct audit_event *event);

bool denials_has_line(const struct denials *denials);

/* The oldest line not yet taken, or NULL. */
const char *denials_take_line(struct denials *denials);

/* "" if there is nothing to say. */
const char *denials_summary(struct denials *denials, const struct advice_context *context);

void denials_release(struct denials *denials);
