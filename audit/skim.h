/* audit/skim.h: read an event quickly, for those who read the whole log. */
#pragma once
#include "audit/event.h"

/* Gives what event_from_json() gives. It reads a line with no escapes and no surprises itself, and
 * leaves any other to that. */
int skim_event(struct arena *arena, const char *line, struct audit_event *out, struct error *err);
