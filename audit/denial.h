/* audit/denial.h: the event for a denial that the kernel recorded. */
#pragma once
#include "audit/event.h"
#include "bpf/shared.h"

/* Fills in what was tried, by whom and when; and `reason`, where the cause is not a rule. `target`
 * and `to` are the record's texts. */
struct audit_event denial_event(struct arena *arena, const struct denial *record,
                                const char *target, const char *to);
