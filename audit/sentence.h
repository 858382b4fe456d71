/* audit/sentence.h: an event as one line for people to read. */
#pragma once
#include "audit/event.h"

/* Safe for a terminal, and with no newline. */
char *sentence_of_event(struct arena *arena, const struct audit_event *event);
