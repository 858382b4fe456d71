/* policy/automaton/verdicts.c: explore with each layer's standing as the context, and judge each
 * state. */
#include "policy/automaton/verdicts.h"

#include <string.h>

#include "base/arena.h"
#include "policy/automaton/standing.h"

enum {
    MAX_CONTEXT_WORDS = NFA_MAX_LAYERS * sizeof(struct standing) / sizeof(uint32_t),
    CONTEXT_WORD_WORK = 4, /* which bounds the contexts' memory */
};

struct judge {
    struct subsets *subsets;
    const struct rule_layer *layers;
    size_t layer_count;
    struct intern contexts;
};

static uint32_t add_empty_context(struct judge *judge)
{
    static const struct standing none;
    uint32_t words[MAX_CONTEXT_WORDS];
    size_t length = 0;

    for (size_t layer = 0; layer < judge->layer_count; layer++)
        length += standing_save(&none, words + length);
    return intern_add(&judge->contexts, words, length);
}

static bool lapses(const struct judge *judge, const uint32_t *saved)
{
    for (size_t layer = 0; layer < judge->layer_count; layer++) {
        struct standing standing;

        saved += standing_load(&standing, saved);
        if (standing_lapses(&standing))
            return true;
    }
    return false;
}

static struct dfa_state fold(void *self, const struct subset *ended, uint32_t context)
{
    struct judge *judge = self;
    const uint32_t *saved = intern_key(&judge->contexts, context);
    struct subset_kinds spent = { 0 };
    uint32_t words[MAX_CONTEXT_WORDS];
    size_t length = 0;

    if (ended->match_count == 0 && !lapses(judge, saved))
        return (struct dfa_state){ ended->after_slash, context };
    for (uint32_t layer = 0; layer < judge->layer_count; layer++) {
        const struct subset_end end = subset_end_for(judge->subsets, ended, layer);
        struct standing standing;

        saved += standing_load(&standing, saved);
        spent.of_layer[layer] = standing_fold(&standing, &end);
        length += standing_save(&standing, words + length);
    }
    judge->subsets->work += CONTEXT_WORD_WORK * length;
    return (struct dfa_state){ subset_without(judge->subsets, ended->after_slash, &spent),
                               intern_add(&judge->contexts, words, length) };
}

/* Were this left to the next slash, every glob's states would repeat for each denied name, and
 * those after a `*secret*` for each grant. */
static uint32_t trim(void *self, const struct subset *subset, uint32_t context)
{
    if (!subset->starts_component && !subset->blocking_layers)
        return context;

    struct judge *judge = self;
    const uint32_t *saved = intern_key(&judge->contexts, context);
    uint32_t words[MAX_CONTEXT_WORDS];
    size_t length = 0;
    bool has_changed = false;

    for (size_t layer = 0; layer < judge->layer_count; layer++) {
        struct standing standing;

        saved += standing_load(&standing, saved);
        has_changed |= standing_descend(&standing);
        if (subset->blocking_layers & 1U << layer)
            has_changed |= standing_foresee_block(&standing);
        length += standing_save(&standing, words + length);
    }
    return has_changed ? intern_add(&judge->contexts, words, length) : context;
}

static uint32_t lowest_guard(struct subsets *subsets, uint32_t subset, size_t layer)
{
    const uint32_t *end;
    uint32_t guard = 0;

    for (const uint32_t *at = subset_nodes(subsets, subset, &end); at < end; at++) {
        const struct nfa_node *node = &subsets->nfa->nodes[*at];

        if (node->layer == layer && node->guard && (!guard || node->guard < guard))
            guard = node->guard;
        subsets->work++;
    }
    return guard;
}

/* A right that is neither had nor spared is blamed on the layer that really refuses it. */
static void narrow(struct table_verdict *verdict, const struct table_verdict *by)
{
    for (unsigned right = 0; right < TABLE_RIGHTS; right++) {
        const uint32_t bit = TABLE_BIT(right);

        if ((verdict->rights & (bit | TABLE_SPARED(bit))) && !(by->rights & bit))
            verdict->rule[right] = by->rule[right];
    }
    verdict->rights &= by->rights | TABLE_SPARED(by->rights);
}

/* For a state that starts a component. */
static struct table_verdict judge_state(struct judge *judge, struct dfa_state state)
{
    const uint32_t *saved = intern_key(&judge->contexts, state.context);
    struct table_verdict verdict = { 0 };

    for (size_t layer = 0; layer < judge->layer_count; layer++) {
        struct standing standing;

        saved += standing_load(&standing, saved);

        const struct table_verdict own =
            standing_verdict(&standing, judge->layers[layer].exec_listed,
                             lowest_guard(judge->subsets, state.subset, layer));
        if (layer == 0)
            verdict = own;
        else
            narrow(&verdict, &own);
        if (layer == 0 && judge->layers[0].is_audited)
            verdict.rights |= TABLE_SPARED(TABLE_BIT(TABLE_RIGHTS) - 1);
    }
    return verdict;
}

uint32_t verdicts_intern(struct intern *records, struct table_verdict verdict)
{
    uint32_t words[VERDICT_WORDS];

    memcpy(words, &verdict, sizeof(words));
    return intern_add(records, words, VERDICT_WORDS);
}

bool verdicts_find(struct arena *arena, struct subsets *subsets, const struct rule_layer *layers,
                   size_t layer_count, struct verdicts *out)
{
    struct judge judge = { subsets, layers, layer_count, { .arena = arena } };
    const struct dfa_state start = { subset_start(subsets), add_empty_context(&judge) };
    const struct dfa *dfa = &out->dfa;

    if (!dfa_explore(arena, subsets, start, &(struct dfa_contexts){ &judge, fold, trim },
                     &out->dfa))
        return false;
    out->records = (struct intern){ .arena = arena };
    out->of_state = arena_alloc(arena, dfa->graph.state_count * sizeof(uint32_t));
    /* The empty key is no path, and has no rights. */
    out->of_state[0] = verdicts_intern(&out->records, (struct table_verdict){ 0 });
    for (uint32_t state = 1; state < dfa->graph.state_count; state++) {
        if (dfa_starts_component(dfa, state))
            out->of_state[state] =
                verdicts_intern(&out->records, judge_state(&judge, dfa_state_at(dfa, state)));
        if (subsets_exhausted(subsets))
            return false;
    }
    /* With no rule at all, every name ends in the state of the empty key. */
    for (uint32_t state = subsets->nfa->root_count > 0; state < dfa->graph.state_count; state++)
        out->of_state[state] = out->of_state[dfa_after_slash(dfa, state)];
    return true;
}

struct table_verdict verdicts_at(const struct verdicts *verdicts, uint32_t state)
{
    struct table_verdict verdict;

    memcpy(&verdict, intern_key(&verdicts->records, verdicts->of_state[state]), sizeof(verdict));
    return verdict;
}
