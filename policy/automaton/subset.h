/* policy/automaton/subset.h: the sets of trie nodes that a key can reach, worked out on demand.
 *
 * A subset knows where the patterns stand, and nothing of the rules that already apply. */
#pragma once
#include "policy/automaton/nfa.h"

struct subset {
    const uint32_t *edges; /* to subsets, as in graph.h, for all but '/'; NULL until expanded */
    const struct nfa_rule *matches; /* if the component ends here; by layer, kind and label */
    uint32_t edge_count, match_count;
    uint32_t after_slash;
    bool starts_component;
    uint8_t blocking_layers; /* see nfa_blocking_layers() */
};

struct subsets {
    struct arena *arena;
    const struct nfa *nfa;
    struct intern keys; /* `starts_component`, then the nodes in order */
    struct subset *items;
    size_t count;
    size_t work; /* the steps spent by everyone who uses these subsets */
    uint32_t *key;
    struct subset_move *moves;
    size_t move_count, move_room;
};

/* For each layer, NFA_KIND_BIT()s. */
struct subset_kinds {
    uint32_t of_layer[NFA_MAX_LAYERS];
};

void subsets_init(struct subsets *subsets, struct arena *arena, const struct nfa *nfa);

/* True once a limit is passed. Results are then unfit for use. */
bool subsets_exhausted(const struct subsets *subsets);
void subsets_exhaust(struct subsets *subsets);

/* The subset of the empty key. */
uint32_t subset_start(struct subsets *subsets);

struct subset subset_expand(struct subsets *subsets, uint32_t id);

uint32_t subset_without(struct subsets *subsets, uint32_t id, const struct subset_kinds *dropped);

/* Sets `*out_end` past the last node. */
const uint32_t *subset_nodes(const struct subsets *subsets, uint32_t id, const uint32_t **out_end);

/* One layer's share of a component's end. */
struct subset_end {
    struct subsets *subsets;
    uint32_t layer;
    const struct nfa_rule *matches;
    size_t match_count;
    uint32_t next; /* the subset after the slash */
};

struct subset_end subset_end_for(struct subsets *subsets, const struct subset *ended,
                                 uint32_t layer);
