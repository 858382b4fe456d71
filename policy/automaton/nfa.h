/* policy/automaton/nfa.h: the rules' patterns as tries of tokens, one for each layer and kind of
 * rule.
 *
 * Kinds are kept apart so that a kind that has stopped mattering can be dropped whole. */
#pragma once
#include "policy/automaton/byte_set.h"
#include "policy/automaton/intern.h"
#include "policy/rule.h"

enum {
    NFA_MAX_LAYERS = 8,
};

#define NFA_KIND_BIT(kind) (1U << (kind))

/* What leads to a node. Values below these are bytes. */
enum nfa_token {
    NFA_ROOT = BYTE_VALUES,
    NFA_SLASH,
    NFA_STAR,
    NFA_GLOBSTAR,
    NFA_SKIPPED,   /* within a component that a globstar takes */
    NFA_FIRST_SET, /* and up: the sets in `struct nfa` */
};

/* Nodes and rules are linked by index, and 0 is none. */
struct nfa_node {
    uint32_t token, parent;
    uint32_t child, sibling;        /* those that take a byte of a component */
    uint32_t star, globstar, slash; /* those that take none */
    uint32_t rules;                 /* that end here */
    uint32_t guard; /* the lowest label of the stricter rules that forbid a symlink just above */
    uint8_t layer, kind;
    bool starts_component;
};

/* One spelling of a rule. */
struct nfa_rule {
    const struct rule *rule;
    uint32_t node, next;
    uint32_t layer;
};

struct nfa {
    struct nfa_node *nodes;
    size_t node_count;
    struct nfa_rule *rules;
    size_t rule_count;
    uint32_t *roots; /* a path's stands before its first slash */
    size_t root_count;
    struct intern sets;
    struct intern entries; /* node and entry, for each component on the way to a rule with one */
};

/* The patterns must have passed pattern_check(). Past a limit it gives false, and the rule that is
 * longest when spelled out. */
bool nfa_build(struct arena *arena, const struct rule_layer *layers, size_t layer_count,
               struct nfa *out, const struct rule **out_culprit);

/* The bytes that lead to a child or a star. 0 stands for a byte that no pattern names. */
struct byte_set nfa_bytes_to(const struct nfa *nfa, uint32_t node);

/* Whether a rule of `entry` lies past a node that starts a component. */
bool nfa_leads_to_entry(const struct nfa *nfa, uint32_t node, uint32_t entry);

/* A bit for each layer in which one of the nodes is sure to block its component. */
uint8_t nfa_blocking_layers(const struct nfa *nfa, const uint32_t *nodes, const uint32_t *end);

/* Of the nodes that are sure to block their component, keeps each layer's lowest label, since only
 * that is ever reported. The others would double the states for each pattern such as `*secret*`.
 * Returns the new count. */
size_t nfa_drop_outranked(const struct nfa *nfa, uint32_t *nodes, size_t count);

/* The rule whose nodes weigh most together, given a weight for each node, which it overwrites. */
const struct rule *nfa_heaviest_rule(const struct nfa *nfa, uint64_t *weights);
