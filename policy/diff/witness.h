/* policy/diff/witness.h: look for a context that one policy's `rules` treat more mildly. */
#pragma once
#include "policy/screen/rules.h"

/* What an action comes to, from the mildest. */
enum witness_level { WITNESS_ALLOWED, WITNESS_RECORDED, WITNESS_REFUSED };

static inline enum witness_level witness_level_of(enum screen_action action)
{
    return action >= SCREEN_DENY    ? WITNESS_REFUSED
           : action == SCREEN_AUDIT ? WITNESS_RECORDED
                                    : WITNESS_ALLOWED;
}

struct witness_search {
    const struct policy *from, *to;
    size_t work; /* spent so far; past a limit nothing more is found */
};

/* A context, as JSON, that `from` decides by `strict` and `to` more mildly; or NULL. It is guessed
 * from the values of the two rules, and then judged. A rule with no field stands for "no rule
 * matches". */
const char *witness_find(struct arena *arena, struct witness_search *search,
                         const struct screen_rule *strict, const struct screen_rule *mild);
