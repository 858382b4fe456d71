/* policy/automaton/dfa.c: explore the states that keys can reach, breadth first. */
#include "policy/automaton/dfa.h"

#include "base/arena.h"

struct explorer {
    struct dfa *dfa;
    dfa_fold_fn *fold;
    void *self;
    size_t edge_count, start_count;
};

static uint32_t add_state(struct dfa *dfa, struct dfa_state state)
{
    return intern_add(&dfa->states, (const uint32_t[]){ state.subset, state.context }, 2);
}

static void add_edge(struct explorer *explorer, uint32_t target, unsigned byte)
{
    ARENA_APPEND(explorer->dfa->subsets->arena, explorer->dfa->graph.edges, explorer->edge_count,
                 graph_edge(target, byte));
}

static void end_edges(struct explorer *explorer)
{
    ARENA_APPEND(explorer->dfa->subsets->arena, explorer->dfa->graph.starts, explorer->start_count,
                 (uint32_t)explorer->edge_count);
}

static void explore(struct explorer *explorer, uint32_t id)
{
    struct dfa *dfa = explorer->dfa;
    const struct dfa_state state = dfa_state_at(dfa, id);
    const struct subset subset = subset_expand(dfa->subsets, state.subset);
    uint32_t target = 0;

    for (size_t i = 0; i < subset.edge_count; i++) {
        const uint32_t next = graph_target(subset.edges[i]);

        if (i == 0 || next != graph_target(subset.edges[i - 1]))
            target = add_state(dfa, (struct dfa_state){ next, state.context });
        add_edge(explorer, target, graph_byte(subset.edges[i]));
        if (i == 0 && subset.starts_component)
            add_edge(explorer, id, '/');
        else if (i == 0)
            add_edge(explorer,
                     add_state(dfa, explorer->fold(explorer->self, &subset, state.context)), '/');
    }
    end_edges(explorer);
}

bool dfa_explore(struct subsets *subsets, struct dfa_state start, dfa_fold_fn *fold, void *self,
                 struct dfa *out)
{
    struct explorer explorer = { .dfa = out, .fold = fold, .self = self };

    *out = (struct dfa){ .subsets = subsets, .states.arena = subsets->arena };
    add_state(out, start);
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
