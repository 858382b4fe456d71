/* policy/load/document.h: one YAML document as a bounded tree with positions. It knows no keys. */
#pragma once
#include "policy/policy.h"

enum {
    DOCUMENT_MAX_DEPTH = 32,
    /* Both count an alias as a copy of what it names. */
    DOCUMENT_MAX_NODES = 100000,
    DOCUMENT_MAX_TEXT_MIB = 16,
};

enum document_kind {
    DOCUMENT_NULL,
    DOCUMENT_TEXT, /* numbers and booleans too, as they were written */
    DOCUMENT_LIST,
    DOCUMENT_MAP,
};

struct document_entry {
    const struct document_node *key; /* NULL in a list; else it has text, unique in its map */
    const struct document_node *value;
};

struct document_node {
    enum document_kind kind;
    const char *text; /* UTF-8. For a null, its spelling; for a list or map, "" */
    bool is_plain;    /* text with no quotes */
    bool is_joined;   /* unquoted text that YAML joined from several lines */
    bool is_anchored; /* it has an &anchor, or is reached by an *alias */
    struct document_entry *entries;
    size_t count;
    struct policy_origin origin;
};

/* Aliases and << are resolved, and an empty file is a null. Each origin is `file` with a line and
 * column filled in. Messages start "file:line:column: ". */
int document_parse(struct arena *arena, const struct policy_origin *file, const char *bytes,
                   size_t size, const struct document_node **out, struct error *err);
