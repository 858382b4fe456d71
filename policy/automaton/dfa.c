/* policy/automaton/dfa.c: explore the states that keys can reach, breadth first. */
#include "policy/automaton/dfa.h"

#include "base/arena.h"
#include "base/scope.h"

/* The state that was last asked for with some subset. */
struct recent {
    uint32_t context, state_plus_one;
};

struct explorer {
    struct arena *arena, *scratch;
    struct recent *recent; /* for each subset */
    size_t recent_count;
    struct dfa *dfa;
    const struct dfa_contexts *contexts;
    size_t edge_count, start_count;
};

/* Neighbouring states share a context and most of their targets, so few edges need the hash
 * table. */
static uint32_t add_state(struct explorer *explorer, struct dfa_state state)
{
    while (explorer->recent_count <= state.subset)
        ARENA_PUSH(explorer->scratch, explorer->recent, explorer->recent_count,
                   (struct recent){ 0 });

    struct recent *recent = &explorer->recent[state.subset];
    const uint32_t key[] = { state.subset, state.context };

    if (!recent->state_plus_one || recent->context != state.context)
        *recent = (struct recent){ state.context,
                                   intern_add(&explorer->dfa->states, key, COUNT_OF(key)) + 1 };
    return recent->state_plus_one - 1;
}

static void add_edge(struct explorer *explorer, uint32_t target, unsigned byte)
{
    ARENA_PUSH(explorer->arena, explorer->dfa->graph.edges, explorer->edge_count,
               graph_edge(target, byte));
}

static void end_edges(struct explorer *explorer)
{
    ARENA_PUSH(explorer->arena, explorer->dfa->graph.starts, explorer->start_count,
               (uint32_t)explorer->edge_count);
}

static void explore(struct explorer *explorer, uint32_t id)
{
    struct dfa *dfa = explorer->dfa;
    const struct dfa_state state = dfa_state_at(dfa, id);
    const struct subset subset = subset_expand(dfa->subsets, state.subset);
    const struct dfa_contexts *contexts = explorer->contexts;
    const uint32_t context =
        contexts->trim ? contexts->trim(contexts->self, &subset, state.context) : state.context;
    uint32_t target = 0;

    for (size_t i = 0; i < subset.edge_count; i++) {
        const uint32_t next = graph_target(subset.edges[i]);

        if (i == 0 || next != graph_target(subset.edges[i - 1]))
            target = add_state(explorer, (struct dfa_state){ next, context });
        add_edge(explorer, target, graph_byte(subset.edges[i]));
        if (i == 0 && subset.starts_component)
            add_edge(explorer, id, '/');
        else if (i == 0)
            add_edge(explorer,
                     add_state(explorer, contexts->fold(contexts->self, &subset, context)), '/');
    }
    end_edges(explorer);
}

bool dfa_explore(struct arena *arena, struct subsets *subsets, struct dfa_state start,
                 const struct dfa_contexts *contexts, struct dfa *out)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    struct explorer explorer = {
        .arena = arena, .scratch = &scratch, .dfa = out, .contexts = contexts
    };

    *out = (struct dfa){ .subsets = subsets, .states.arena = arena };
    add_state(&explorer, start);
    end_edges(&explorer);
    while (out->graph.state_count < out->states.count) {
        explore(&explorer, (uint32_t)out->graph.state_count++);
        if (out->states.count > DFA_MAX_STATES || explorer.edge_count > DFA_MAX_EDGES ||
            subsets_exhausted(subsets))
            return false;
    }
    return true;
}

const struct rule *dfa_culprit(const struct dfa *dfa)
{
    const struct subsets *subsets = dfa->subsets;
    uint32_t *uses = arena_alloc(subsets->arena, subsets->count * sizeof(*uses));
    uint64_t *weights = arena_alloc(subsets->arena, subsets->nfa->node_count * sizeof(*weights));
    const uint32_t *end;

    for (uint32_t state = 0; state < dfa->states.count; state++)
        uses[dfa_state_at(dfa, state).subset]++;
    for (uint32_t subset = 0; subset < subsets->count; subset++) {
        for (const uint32_t *at = subset_nodes(subsets, subset, &end); at < end; at++)
            weights[*at] += uses[subset];
    }
    return nfa_heaviest_rule(subsets->nfa, weights);
}
