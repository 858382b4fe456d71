/* policy/load/suggest.h: find the word that a misspelt one was meant to be. */
#pragma once
#include "policy/policy.h"

/* The closest of `known`, ignoring case; or NULL if none is close. */
const char *suggest_nearest(const char *word, const struct policy_words *known);

/* "a, b or c". */
const char *suggest_list(struct arena *arena, const struct policy_words *words);

/* "did you mean 'a'?" if one is close, else "use a, b or c". */
const char *suggest_fix(struct arena *arena, const char *word, const struct policy_words *known);
