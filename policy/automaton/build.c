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

struct request {
    const struct rule_layer *layers;
    size_t layer_count;
    bool is_whole; /* with trees and effects */
};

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
static struct partition find_trees(struct arena *arena, const struct verdicts *verdicts,
                                   const struct graph *reverse, bool of_spared)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    uint32_t *colours = arena_alloc(&scratch, reverse->state_count * sizeof(*colours));

    for (uint32_t state = 0; state < reverse->state_count; state++) {
        if (!dfa_starts_component(&verdicts->dfa, state))
            colours[state] =
                verdicts_at(verdicts, state).rights / (of_spared ? TABLE_SPARED(1U) : 1) &
                TREE_RIGHTS;
    }
    return minimise(arena, &verdicts->dfa.graph, reverse, colours, TREE_RIGHTS + 1);
}

/* The last two have no classes where they are not wanted. */
struct partitions {
    struct partition states, trees, spared_trees;
};

static struct partitions find_partitions(struct arena *arena, const struct verdicts *verdicts,
                                         const struct request *request)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const struct graph *graph = &verdicts->dfa.graph;
    const struct graph reverse = graph_reverse(&scratch, graph);
    struct partitions found = { .states = minimise(arena, graph, &reverse, verdicts->of_state,
                                                   verdicts->records.count) };

    if (request->is_whole)
        found.trees = find_trees(arena, verdicts, &reverse, false);
    for (size_t i = 0; i < request->layer_count && !found.spared_trees.class_of; i++)
        if (request->is_whole && request->layers[i].is_audited)
            found.spared_trees = find_trees(arena, verdicts, &reverse, true);
    return found;
}

static bool is_final(const struct graph *graph, uint32_t state)
{
    return graph->starts[state + 1] == graph->starts[state] + 1 &&
           graph_target(graph->edges[graph->starts[state]]) == state;
}

static bool make_table(struct arena *arena, const struct verdicts *verdicts,
                       const struct request *request, struct automaton *out)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const struct dfa *dfa = &verdicts->dfa;
    const struct partitions found = find_partitions(&scratch, verdicts, request);
    const struct graph merged = minimise_merge(&scratch, &dfa->graph, &found.states);
    struct intern records = { .arena = &scratch };
    uint32_t *record_of = arena_alloc(&scratch, found.states.count * sizeof(*record_of));

    if (found.spared_trees.count > TABLE_SPARED_TREES)
        return false;
    for (uint32_t state = 0, class = 0; class < found.states.count; state++) {
        if (found.states.class_of[state] != class)
            continue;

        const uint32_t inside = dfa_after_slash(dfa, state);
        struct table_verdict record = verdicts_at(verdicts, state);

        record.rights |= is_final(&merged, class) ? TABLE_FINAL : 0;
        if (found.trees.class_of)
            record.tree = found.trees.class_of[inside];
        if (found.spared_trees.class_of)
            record.rights |= found.spared_trees.class_of[inside] << TABLE_SPARED_TREE_SHIFT;
        record_of[class ++] = verdicts_intern(&records, record);
    }
    out->state_count = found.states.count;
    return pack_table(arena, &merged, &records, record_of, &out->table);
}

static bool find_table(struct arena *arena, struct subsets *subsets, const struct request *request,
                       struct automaton *out, const struct rule **out_culprit)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    struct verdicts verdicts;

    if (verdicts_find(&scratch, subsets, request->layers, request->layer_count, &verdicts) &&
        make_table(arena, &verdicts, request, out))
        return true;
    *out_culprit = dfa_culprit(&verdicts.dfa);
    return false;
}

static bool build(struct arena *arena, const struct request *request, struct automaton *out,
                  const struct rule **out_culprit)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    struct nfa nfa;
    struct subsets subsets;

    if (!nfa_build(&scratch, request->layers, request->layer_count, &nfa, out_culprit))
        return false;
    subsets_init(&subsets, &scratch, &nfa);
    if (!find_table(arena, &subsets, request, out, out_culprit))
        return false;
    if (!request->is_whole)
        return true;
    out->effects = arena_alloc(arena, request->layers[0].count * sizeof(*out->effects));
    return effects_find(&subsets, &request->layers[0], out->effects, out_culprit);
}

int automaton_build(struct arena *arena, const struct rule_layer *layers, size_t layer_count,
                    struct automaton *out, const struct rule **out_culprit, struct error *err)
{
    struct automaton automaton = { 0 };

    *out_culprit = NULL;
    if (check_layers(layers, layer_count, out_culprit, err) < 0)
        return error_result(err);
    if (!build(arena, &(struct request){ layers, layer_count, true }, &automaton, out_culprit))
        return error_set(
            err, E2BIG,
            "the rules are too intricate for one table (at most %d states and %u "
            "cells); use fewer wildcards and exceptions, or put a directory before '**'",
            DFA_MAX_STATES, TABLE_MAX_CELLS);
    *out = automaton;
    return 0;
}

bool automaton_sketch(struct arena *arena, const struct rule_layer *layer, struct table *out)
{
    struct automaton automaton = { 0 };
    const struct rule *culprit;
    struct error err;

    if (check_layers(layer, 1, &culprit, &err) < 0 ||
        !build(arena, &(struct request){ layer, 1, false }, &automaton, &culprit))
        return false;
    *out = automaton.table;
    return true;
}

bool automaton_effects(struct arena *arena, const struct rule_layer *layer,
                       struct rule_effect **out)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const struct rule *culprit;
    struct subsets subsets;
    struct nfa nfa;
    struct error err;

    *out = arena_alloc(arena, layer->count * sizeof(**out));
    if (check_layers(layer, 1, &culprit, &err) < 0 ||
        !nfa_build(&scratch, layer, 1, &nfa, &culprit))
        return false;
    subsets_init(&subsets, &scratch, &nfa);
    return effects_find(&subsets, layer, *out, &culprit);
}
