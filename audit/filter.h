/* audit/filter.h: choose events from the log, and notice the losses that bear on the choice. */
#pragma once
#include "audit/event.h"

enum {
    FILTER_MIN_PREFIX = 4, /* or a sandbox named `db` would bring in one id in 256 */
    FILTER_LATE_SLOTS = 1024,
    FILTER_ID_SIZE = 32,
    FILTER_SECOND_SIZE = sizeof("1970-01-01T00:00:00"),
};

/* Zeroed, it lets everything through. It must be shown the log's events in order. */
struct filter {
    struct event_words sandboxes, containers; /* names, ids, or starts of ids */
    struct event_words pods, namespaces;      /* whole names */
    uint32_t kinds, verdicts;                 /* a bit for each that is wanted */
    uint64_t since_ns, before_ns;
    char first_second[FILTER_SECOND_SIZE], last_second[FILTER_SECOND_SIZE];

    /* Some of the sandboxes that started too late for their losses to matter. */
    char late[FILTER_LATE_SLOTS][FILTER_ID_SIZE];
    bool has_late;

    /* Of the one sandbox that is chosen by its whole id, once that has been seen. */
    bool has_owner;
    uint32_t owner;
};

enum filter_outcome {
    FILTER_OUT,
    FILTER_MATCH,
    FILTER_LOSS,    /* no match, but it counts lost events that may have been */
    FILTER_CONTEXT, /* no match, but the start or end of a sandbox that may have some */
};

/* The error lists the choices. */
int filter_add_kind(struct filter *filter, const char *name, struct error *err);
int filter_add_verdict(struct filter *filter, const char *name, struct error *err);

/* From `since_ns` up to, and not including, `before_ns`. 0 is no limit. */
void filter_set_span(struct filter *filter, uint64_t since_ns, uint64_t before_ns);

bool filter_is_empty(const struct filter *filter);

/* A quick look that saves parsing: if false, the outcome would be FILTER_OUT. */
bool filter_may_concern(const struct filter *filter, const char *line);

enum filter_outcome filter_judge(struct filter *filter, const struct audit_event *event);

/* Whether the event shows that no FILTER_LOSS before it mattered after all. */
bool filter_clears_losses(const struct filter *filter, const struct audit_event *event);
