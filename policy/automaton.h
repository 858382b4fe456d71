/* policy/automaton.h: compile rules into one minimal table. */
#pragma once
#include <stddef.h>

#include "policy/rule.h"
#include "policy/table.h"

struct arena;
struct error;

struct automaton {
    struct table table;
    size_t state_count;
    struct rule_effect *effects; /* one for each rule of the first layer */
};

/* The result lives in `arena`. Past the cap on states or cells it gives -E2BIG, and `*out_culprit`
 * is the rule most to blame; the message gives the limit and the fix, and leaves naming the rule to
 * the caller. */
int automaton_build(struct arena *arena, const struct rule_layer *layers, size_t layer_count,
                    struct automaton *out, const struct rule **out_culprit, struct error *err);

/* A table for user space to ask: it has no trees, and takes about half the time. False where
 * automaton_build() would fail. */
bool automaton_sketch(struct arena *arena, const struct rule_layer *layer, struct table *out);

/* Only the effects, one for each rule. False where automaton_build() would fail. */
bool automaton_effects(struct arena *arena, const struct rule_layer *layer,
                       struct rule_effect **out);
