/* policy/automaton/dfa.h: explore the states that keys can reach.
 *
 * A state is a subset, which says where the patterns stand, and a context, which sums up the rules
 * that matched at the key's ancestors. Only a slash adds to the context, and the byte after it
 * drops what held for the directory alone. A second slash changes nothing, so the state after
 * "dir/" stands for the directory itself, and that after "/" for the root. */
#pragma once
#include "policy/automaton/graph.h"
#include "policy/automaton/subset.h"

enum {
    DFA_MAX_STATES = 1 << 20,
    DFA_MAX_EDGES = 1 << 22,
};

struct dfa_state {
    uint32_t subset, context;
};

/* `self` numbers the contexts. */
struct dfa_contexts {
    void *self;
    /* The state after a slash. */
    struct dfa_state (*fold)(void *self, const struct subset *ended, uint32_t context);
    /* What of a context can still matter after the subset's next byte; NULL if all of it can. */
    uint32_t (*trim)(void *self, const struct subset *subset, uint32_t context);
};

/* States are in the order of the least key that reaches each, whatever the order of the rules. */
struct dfa {
    struct subsets *subsets;
    struct intern states;
    struct graph graph; /* a state's second edge is for '/' */
};

/* False past a limit; `out` then serves only for dfa_culprit(). */
bool dfa_explore(struct arena *arena, struct subsets *subsets, struct dfa_state start,
                 const struct dfa_contexts *contexts, struct dfa *out);

/* The rule that most states have to keep track of. */
const struct rule *dfa_culprit(const struct dfa *dfa);

static inline struct dfa_state dfa_state_at(const struct dfa *dfa, uint32_t state)
{
    const uint32_t *key = intern_key(&dfa->states, state);

    return (struct dfa_state){ key[0], key[1] };
}

static inline uint32_t dfa_after_slash(const struct dfa *dfa, uint32_t state)
{
    return graph_target(dfa->graph.edges[dfa->graph.starts[state] + 1]);
}

static inline bool dfa_starts_component(const struct dfa *dfa, uint32_t state)
{
    return dfa->subsets->items[dfa_state_at(dfa, state).subset].starts_component;
}
