/* audit/shapes.h: find the secrets that can be told by their look. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Sets `hidden` for each byte of `word` that is part of one. `before` is the argument before it. */
void shapes_hide(const char *before, const char *word, bool *hidden);

/* Whether the name of a variable, an option or a header says that its value is a secret. */
bool shapes_is_secret_name(const char *name, size_t length);
