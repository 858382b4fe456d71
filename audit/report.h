/* audit/report.h: sum up the log as one page, in memory that does not grow with it. */
#pragma once
#include "audit/filter.h"
#include "audit/gaps.h"
#include "audit/roster.h"
#include "audit/sample.h"
#include "audit/tally.h"
#include "audit/timeline.h"

/* Ready for use when zeroed but for `filter`. */
struct report {
    struct filter *filter;
    uint64_t line_count, unreadable_count;
    struct timeline timeline;
    struct roster roster;
    struct sample sample;
    struct tally losses; /* those that match, and those that may have cost a match */
    struct tally denied, allowed, rules;
};

struct report_scope {
    const char *filters;
    uint32_t uid;
    struct gaps gaps;
};

/* Takes each of the log's lines, in order. */
void report_add(struct report *report, const char *line);

/* The caller frees it. */
char *report_render(struct report *report, const struct report_scope *scope, size_t *out_size);

/* Fits SCOPED(). */
void report_release(struct report *report);
