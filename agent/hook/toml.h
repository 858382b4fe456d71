/* agent/hook/toml.h: pick a setting out of an engine's TOML. It is no parser: it finds `key =` at
 * the start of a line, in whatever table, and knows no escapes. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

struct arena;

struct toml_strings {
    const char **items;
    size_t count;
};

/* The string or list of strings at the next such key from `*rest` on, which moves past it. */
bool toml_next(struct arena *arena, const char **rest, const char *key, struct toml_strings *out);
