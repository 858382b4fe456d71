/* policy/screen/dialect.h: rewrite a regular expression of Python's as one of PCRE2's. */
#pragma once
#include <stdbool.h>
#include <stdio.h>

struct arena;
struct error;

enum { DIALECT_MAX_BYTES = 32768, DIALECT_MAX_DEPTH = 100 };

struct dialect_pattern {
    const char *text; /* with a callout at the start, and after each repeat and group */
    bool is_ascii;    /* it has (?a) */
};

/* What only PCRE2 would understand is an error. Messages have no position. */
int dialect_translate(struct arena *arena, const char *python, struct dialect_pattern *out,
                      struct error *err);

/* The rest is shared by dialect.c and dialect_character.c. */

struct dialect_flags {
    bool is_caseless, is_verbose;
};

struct dialect {
    const char *at;
    FILE *out;
    struct dialect_flags flags;
    bool is_ascii;
};

/* Translates one literal, escape or [set]. */
int dialect_character(struct dialect *dialect, struct error *err);
