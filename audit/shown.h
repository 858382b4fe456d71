/* audit/shown.h: text and events as a page shows them: bounded, and with nothing invisible.
 * Doing either twice changes nothing more. */
#pragma once
#include "audit/event.h"

enum { SHOWN_MAX_BYTES = 4096, SHOWN_MAX_WORDS = 256 }; /* of one text, or of one list */

/* A text that is too long loses its middle. */
const char *shown_text(struct arena *arena, const char *bytes);

/* Its line of JSON. */
const char *shown_event(struct arena *arena, struct audit_event event);
