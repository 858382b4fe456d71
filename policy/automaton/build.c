/* policy/automaton/build.c: compile rules into one minimal table.
 *
 * Patterns become tries (nfa), tries become states (subset, dfa) with a verdict each (verdicts),
 * equal states are merged (minimise), and the rest are laid out (pack). */
#include "policy/automaton.h"

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/automaton/effects.h"
#include "policy/automaton/minimise.h"
#include "policy/automaton/pack.h"
#include "policy/automaton/verdicts.h"
#include "policy/pattern.h"

#define TREE_RIGHTS (TABLE_BIT(TABLE_READ) | TABLE_BIT(TABLE_WRITE) | TABLE_BIT(TABLE_SYMLINK))

static int check_rule(const struct rule *rule, struct error *err)
{
    if (rule->kind > RULE_NET_DENY || !rule->label || (rule->kind == RULE_EXCEPT && !rule->entry))
        return error_set(err, EINVAL, "the rule lacks a kind, a label or an entry");
    if (rule->pattern[0] != '/' && rule->kind != RULE_NET_ALLOW && rule->kind != RULE_NET_DENY)
        return error_set(err, EINVAL, "a path's pattern must start with '/'");
    return pattern_check(rule->pattern, err);
}

static int check_layers(const struct rule_layer *layers, size_t layer_count,
                        const struct rule **out_culprit, struct error *err)
{
    if (layer_count == 0 || layer_count > NFA_MAX_LAYERS)
        return error_set(err, EINVAL, "a table takes 1 to %d policies", NFA_MAX_LAYERS);
    for (size_t layer = 0; layer < layer_count; layer++) {
        for (size_t i = 0; i < layers[layer].count; i++) {
            if (check_rule(&layers[layer].rules[i], err) < 0) {
                *out_culprit = &layers[layer].rules[i];
                return error_result(err);
            }
        }
    }
    return 0;
}

/* A state that starts a component has its directory's verdict. That is no part of what lies beneath
 * the directory, so it gets no colour. */
static struct partition find_trees(struct arena *scratch, const struct verdicts *verdicts,
                                   const struct graph *reverse, bool of_spared)
{
    uint32_t *colours = arena_alloc(scratch, reverse->state_count * sizeof(*colours));

    for (uint32_t state = 0; state < reverse->state_count; state++) {
        if (!dfa_starts_component(&verdicts->dfa, state))
            colours[state] =
                verdicts_at(verdicts, state).rights / (of_spared ? TABLE_SPARED(1U) : 1) &
                TREE_RIGHTS;
    }
    return minimise(scratch, &verdicts->dfa.graph, reverse, colours, TREE_RIGHTS + 1);
}

static bool is_final(const struct graph *graph, uint32_t state)
{
    return graph->starts[state + 1] == graph->starts[state] + 1 &&
           graph_target(graph->edges[graph->starts[state]]) == state;
}

static bool make_table(struct arena *arena, struct arena *scratch, const struct verdicts *verdicts,
                       bool is_audited, struct automaton *out)
{
    const struct dfa *dfa = &verdicts->dfa;
    const struct graph reverse = graph_reverse(scratch, &dfa->graph);
    const struct partition trees = find_trees(scratch, verdicts, &reverse, false);
    const struct partition spared_trees =
        is_audited ? find_trees(scratch, verdicts, &reverse, true) : (struct partition){ 0 };
    const struct partition classes =
        minimise(scratch, &dfa->graph, &reverse, verdicts->of_state, verdicts->records.count);
    const struct graph merged = minimise_merge(scratch, &dfa->graph, &classes);
    struct table_verdict *records = arena_alloc(scratch, classes.count * sizeof(*records));

    if (spared_trees.count > TABLE_SPARED_TREES)
        return false;
    for (uint32_t state = 0, class = 0; class < classes.count; state++) {
        if (classes.class_of[state] != class)
            continue;
        records[class] = verdicts_at(verdicts, state);
        records[class].tree = trees.class_of[dfa_after_slash(dfa, state)];
        records[class].rights |= is_final(&merged, class) ? TABLE_FINAL : 0;
        if (is_audited)
            records[class].rights |= spared_trees.class_of[dfa_after_slash(dfa, state)]
                                     << TABLE_SPARED_TREE_SHIFT;
        class += 1;
    }
    out->state_count = classes.count;
    return pack_table(arena, &merged, records, &out->table);
}

static bool build(struct arena *arena, const struct rule_layer *layers, size_t layer_count,
                  struct automaton *out, const struct rule **out_culprit)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    struct nfa nfa;
    struct subsets subsets;
    struct verdicts verdicts;

    if (!nfa_build(&scratch, layers, layer_count, &nfa, out_culprit))
        return false;
    subsets_init(&subsets, &scratch, &nfa);
    if (!verdicts_find(&subsets, layers, layer_count, &verdicts) ||
        !make_table(arena, &scratch, &verdicts, layers[0].is_audited, out)) {
        *out_culprit = dfa_culprit(&verdicts.dfa);
        return false;
    }
    out->effects = arena_alloc(arena, layers[0].count * sizeof(*out->effects));
    return effects_find(&subsets, &layers[0], out->effects, out_culprit);
}

int automaton_build(struct arena *arena, const struct rule_layer *layers, size_t layer_count,
                    struct automaton *out, const struct rule **out_culprit, struct error *err)
{
    struct automaton automaton = { 0 };

    *out_culprit = NULL;
    if (check_layers(layers, layer_count, out_culprit, err) < 0)
        return error_result(err);
    if (!build(arena, layers, layer_count, &automaton, out_culprit))
        return error_set(
            err, E2BIG,
            "the rules are too intricate for one table (at most %d states and %u "
            "cells); use fewer wildcards and exceptions, or put a directory before '**'",
            DFA_MAX_STATES, TABLE_MAX_CELLS);
    *out = automaton;
    return 0;
}
