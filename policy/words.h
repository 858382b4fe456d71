/* policy/words.h: put a list of words in order. */
#pragma once
#include "policy/policy.h"

/* `order` is such as strcmp(). */
void words_sort(struct policy_words *words, int (*order)(const char *, const char *));
