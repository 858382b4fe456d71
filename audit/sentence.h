/* audit/sentence.h: an event as one line for people to read. */
#pragma once
#include <stdio.h>

#include "audit/event.h"

/* Zeroed, it is plain: UTC, no columns and no colour. */
struct sentence_style {
    bool is_aligned, is_coloured;
    int sandbox_width; /* grows to the longest name so far */
};

/* Safe for a terminal, and with a newline. */
void sentence_print(FILE *out, struct sentence_style *style, const struct audit_event *event);
