/* policy/screen/regex.h: search with a regular expression of Python's, within limits. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

struct allowance;
struct arena;
struct error;
struct regex;

/* For one search. PCRE2 counts steps afresh at each place where a match might start. */
enum {
    REGEX_MAX_STEPS = 5000000,
    REGEX_MAX_DEPTH = 250000,
    REGEX_MAX_HEAP_MIB = 64,
};

/* `pattern` is valid UTF-8. Messages have no position. */
int regex_compile(struct arena *arena, const char *pattern, const struct regex **out,
                  struct error *err);

/* The bytes that it takes. */
size_t regex_size(const struct regex *regex);

/* `text` must be valid UTF-8, and `allowance` may be NULL. Fails at a limit, and names it. */
int regex_search(const struct regex *regex, const char *text, size_t size,
                 struct allowance *allowance, bool *out_is_found, struct error *err);
