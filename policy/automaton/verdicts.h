/* policy/automaton/verdicts.h: the automaton of all layers together, with a verdict for each
 * state. */
#pragma once
#include "bpf/shared.h"
#include "policy/automaton/dfa.h"

enum { VERDICT_WORDS = sizeof(struct table_verdict) / sizeof(uint32_t) };

struct verdicts {
    struct dfa dfa;
    struct intern records; /* struct table_verdict, with no `tree` or TABLE_FINAL yet */
    uint32_t *of_state;
};

/* False past a limit; `out->dfa` then serves only for dfa_culprit(). */
bool verdicts_find(struct arena *arena, struct subsets *subsets, const struct rule_layer *layers,
                   size_t layer_count, struct verdicts *out);

struct table_verdict verdicts_at(const struct verdicts *verdicts, uint32_t state);

/* The number of a verdict among `records`. */
uint32_t verdicts_intern(struct intern *records, struct table_verdict verdict);
