/* policy/words.c: put a list of words in order. */
#include "policy/words.h"

#include <stdlib.h>

static int compare(const void *left, const void *right, void *context)
{
    int (*const *order)(const char *, const char *) = context;

    return (*order)(*(const char *const *)left, *(const char *const *)right);
}

void words_sort(struct policy_words *words, int (*order)(const char *, const char *))
{
    if (words->count > 0)
        qsort_r(words->items, words->count, sizeof(*words->items), compare, &order);
}
