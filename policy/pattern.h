/* policy/pattern.h: the syntax of path patterns.
 *
 * A pattern is components joined by '/', with no empty, "." or ".." component; a path's pattern
 * starts with '/'. A component of just two stars stands for any number of components, and is never
 * last, since a rule covers what is beneath it anyway. Within a component:
 *
 *   *        any bytes
 *   ?        one character: a byte outside 0x80-0xbf, and the bytes in that range after it
 *   [a-z]    one ASCII character of the set; [!a-z] and [^a-z], one character outside it
 *   {a,b}    either; they nest, and hold no '/'
 *   \c       the byte c */
#pragma once
#include <stdbool.h>

struct arena;
struct error;

/* -EINVAL, with the cause and the fix but no position, if `pattern` breaks the syntax or a
 * limit. */
int pattern_check(const char *pattern, struct error *err);

/* The pattern that matches just `literal`. Slashes stay as they are. */
char *pattern_escape(struct arena *arena, const char *literal);

/* Splits a path's pattern before its first component with a wildcard. `*out_prefix` is a plain
 * path, "/" at the least; `*out_rest` is a pattern with no leading slash, or "". */
void pattern_split(struct arena *arena, const char *pattern, const char **out_prefix,
                   const char **out_rest);

/* Spells out the braces of a checked pattern. Returns the number of patterns. */
unsigned pattern_expand(struct arena *arena, const char *pattern, const char ***out_patterns);
