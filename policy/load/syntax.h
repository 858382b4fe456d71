/* policy/load/syntax.h: the events of one YAML document, with errors that say what to type
 * instead. */
#pragma once
#include <yaml.h>

#include "policy/policy.h"

/* Must not be moved once it is open. */
struct syntax {
    yaml_event_t event;
    struct policy_origin origin; /* of the event */

    yaml_parser_t parser;
    const char *bytes;
    size_t size;
    bool in_document;
};

/* `syntax` starts zeroed, and `bytes` must outlive it. */
int syntax_open(struct syntax *syntax, const struct policy_origin *file, const char *bytes,
                size_t size, struct error *err);

/* Moves to the next event that belongs to a node, or to the stream's end. Empty documents are
 * skipped. A second one with content, and any tag but !!str, are errors. */
int syntax_next(struct syntax *syntax, struct error *err);

/* The anchor on the node that the event starts, or NULL. */
const char *syntax_anchor(const struct syntax *syntax);

void syntax_close(struct syntax *syntax);
