/* policy/load/suggest.c: find the word that a misspelt one was meant to be. */
#include "policy/load/suggest.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include "base/arena.h"

enum { LONGEST_WORD = 40 };

static bool same(char left, char right)
{
    return tolower((unsigned char)left) == tolower((unsigned char)right);
}

/* Edits from one word to the other; swapping two neighbours is one. */
static size_t distance(const char *left, const char *right)
{
    const size_t rows = strlen(left), columns = strlen(right);
    int cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = { 0 };

    if (rows > LONGEST_WORD || columns > LONGEST_WORD)
        return SIZE_MAX;
    for (int i = 0; i <= LONGEST_WORD; i++)
        cost[i][0] = cost[0][i] = i;
    for (size_t i = 1; i <= rows; i++) {
        for (size_t k = 1; k <= columns; k++) {
            const int replaced = cost[i - 1][k - 1] + !same(left[i - 1], right[k - 1]);
            const int shifted = MIN(cost[i - 1][k], cost[i][k - 1]) + 1;

            cost[i][k] = MIN(replaced, shifted);
            if (i > 1 && k > 1 && same(left[i - 1], right[k - 2]) &&
                same(left[i - 2], right[k - 1]))
                cost[i][k] = MIN(cost[i][k], cost[i - 2][k - 2] + 1);
        }
    }
    return (size_t)cost[rows][columns];
}

const char *suggest_nearest(const char *word, const struct policy_words *known)
{
    const char *nearest = NULL;
    size_t least = SIZE_MAX;

    for (size_t i = 0; i < known->count; i++) {
        const size_t edits = distance(word, known->items[i]);

        if (edits < least && edits <= (strlen(known->items[i]) + 1) / 3) {
            least = edits;
            nearest = known->items[i];
        }
    }
    return nearest;
}

const char *suggest_list(struct arena *arena, const struct policy_words *words)
{
    const char *list = words->count ? words->items[0] : "";

    for (size_t i = 1; i < words->count; i++)
        list = arena_printf(arena, "%s%s%s", list, i + 1 < words->count ? ", " : " or ",
                            words->items[i]);
    return list;
}

const char *suggest_fix(struct arena *arena, const char *word, const struct policy_words *known)
{
    const char *nearest = suggest_nearest(word, known);

    if (nearest)
        return arena_printf(arena, "did you mean '%s'?", nearest);
    return arena_printf(arena, "use %s", suggest_list(arena, known));
}
