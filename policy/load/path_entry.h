/* policy/load/path_entry.h: turn a path as written into a checked pattern (see pattern.h).
 *
 * Nothing here touches a file system. Messages have no position. */
#pragma once
#include "policy/load/expand.h"

enum path_entry_form {
    PATH_ENTRY_GLOB,
    PATH_ENTRY_LITERAL, /* wildcards are an error */
    PATH_ENTRY_PROGRAM, /* it may be a bare name */
};

/* Fills `written`, `pattern` and `is_bare`. `text` is not empty, and must outlive the result. */
int path_entry_parse(struct expander *expander, const char *text, enum path_entry_form form,
                     struct policy_path *out, struct error *err);

/* The same for a path in which no character is special, starting at `directory`. */
int path_entry_from_literal(struct arena *arena, const char *directory, const char *text,
                            struct policy_path *out, struct error *err);
