/* policy/automaton/verdicts.c: explore with each layer's standing as the context, and judge each
 * state. */
#include "policy/automaton/verdicts.h"

#include <string.h>

#include "base/arena.h"
#include "policy/automaton/standing.h"
#include "policy/table.h"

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

enum { ALL_RIGHTS = TABLE_BIT(TABLE_RIGHTS) - 1 };

/* The layers' verdicts so far. */
struct tribunal {
    struct table_verdict verdict;
    uint32_t enforced_rights;
    unsigned ranks[TABLE_RIGHTS]; /* of the refusal that is blamed; 0 for none */
    bool has_audited, has_net_deny, has_enforced_net_deny;
};

static uint32_t label_of_lack(const struct rule_layer *layer, const struct table_verdict *own,
                              enum table_right right)
{
    return layer->lacks[right == TABLE_NET              ? RULE_LACKS_NET
                        : table_is_unlisted(own, right) ? RULE_LACKS_PROGRAM
                                                        : RULE_LACKS_FILE];
}

static void hear(struct tribunal *tribunal, const struct rule_layer *layer,
                 const struct table_verdict *own)
{
    const bool is_enforced = !layer->is_audited;
    const bool denies_net = !table_allows(own, TABLE_NET) && own->rule[TABLE_NET];

    for (enum table_right right = 0; right < TABLE_RIGHTS; right++) {
        const bool has_rule = own->rule[right];
        const unsigned rank =
            1 + (right == TABLE_NET ? 2 * has_rule + is_enforced : 2 * is_enforced + has_rule);

        if (table_allows(own, right) || rank < tribunal->ranks[right])
            continue;
        tribunal->ranks[right] = rank;
        tribunal->verdict.rule[right] = own->rule[right] ?: label_of_lack(layer, own, right);
    }
    tribunal->verdict.rights &= own->rights;
    tribunal->enforced_rights &= is_enforced ? own->rights : ALL_RIGHTS;
    tribunal->has_audited |= !is_enforced;
    tribunal->has_net_deny |= denies_net;
    tribunal->has_enforced_net_deny |= denies_net && is_enforced;
}

static struct table_verdict conclude(const struct tribunal *tribunal)
{
    struct table_verdict verdict = tribunal->verdict;

    if (!table_allows(&verdict, TABLE_NET) && verdict.rule[TABLE_NET] && !tribunal->has_net_deny)
        verdict.rights |= TABLE_OPENABLE;
    if (!tribunal->has_audited)
        return verdict;
    verdict.rights |= TABLE_SPARED(tribunal->enforced_rights);
    if (!(tribunal->enforced_rights & TABLE_BIT(TABLE_NET)) && !tribunal->has_enforced_net_deny)
        verdict.rights |= TABLE_SPARABLE;
    return verdict;
}

/* For a state that starts a component. */
static struct table_verdict judge_state(struct judge *judge, struct dfa_state state)
{
    const uint32_t *saved = intern_key(&judge->contexts, state.context);
    struct tribunal tribunal = { .enforced_rights = ALL_RIGHTS };

    for (size_t layer = 0; layer < judge->layer_count; layer++) {
        struct standing standing;

        saved += standing_load(&standing, saved);

        const struct table_verdict own =
            standing_verdict(&standing, judge->layers[layer].exec_listed,
                             lowest_guard(judge->subsets, state.subset, layer));
        if (layer == 0)
            tribunal.verdict = own;
        hear(&tribunal, &judge->layers[layer], &own);
    }
    return conclude(&tribunal);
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
