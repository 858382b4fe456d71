/* policy/automaton/nfa.c: build the tries of tokens. */
#include "policy/automaton/nfa.h"

#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "policy/pattern.h"
#include "policy/pattern_token.h"

#define STRICTER_KINDS                                                                             \
    (NFA_KIND_BIT(RULE_BLOCKED) | NFA_KIND_BIT(RULE_LOCKED) | NFA_KIND_BIT(RULE_READ_ONLY) |       \
     NFA_KIND_BIT(RULE_NO_WRITE))

enum {
    MAX_NODES = 1 << 20,
    MAX_SPELLINGS = 1 << 20,
    MAX_WORK = 1 << 25, /* bytes read and siblings passed */
};

struct builder {
    struct arena *arena;
    struct nfa *nfa;
    uint32_t roots[NFA_MAX_LAYERS][RULE_NET_DENY + 1][2]; /* the last: whether it is a path's */
    size_t work, longest_bytes;
    const struct rule *longest;
};

static uint32_t add_node(struct builder *builder, struct nfa_node node)
{
    ARENA_PUSH(builder->arena, builder->nfa->nodes, builder->nfa->node_count, node);
    return (uint32_t)builder->nfa->node_count - 1;
}

static uint32_t root_for(struct builder *builder, const struct rule *rule, uint32_t layer,
                         bool is_path)
{
    uint32_t *root = &builder->roots[layer][rule->kind][is_path];

    if (!*root) {
        *root = add_node(builder, (struct nfa_node){ .token = NFA_ROOT,
                                                     .layer = (uint8_t)layer,
                                                     .kind = (uint8_t)rule->kind,
                                                     .starts_component = !is_path });
        ARENA_APPEND(builder->arena, builder->nfa->roots, builder->nfa->root_count, *root);
    }
    return *root;
}

static uint32_t *link_for(struct nfa_node *node, uint32_t token)
{
    switch (token) {
    case NFA_SLASH:
        return &node->slash;
    case NFA_STAR:
        return &node->star;
    case NFA_GLOBSTAR:
        return &node->globstar;
    default:
        return &node->child;
    }
}

static uint32_t add_child(struct builder *builder, uint32_t parent, uint32_t token)
{
    struct nfa_node *above = &builder->nfa->nodes[parent];
    uint32_t *link = link_for(above, token);
    const struct nfa_node node = {
        .token = token,
        .parent = parent,
        .sibling = *link,
        .slash = token == NFA_SKIPPED ? parent : 0,
        .layer = above->layer,
        .kind = above->kind,
        .starts_component = token == NFA_SLASH || token == NFA_GLOBSTAR,
    };

    *link = (uint32_t)builder->nfa->node_count;
    return add_node(builder, node);
}

static uint32_t follow(struct builder *builder, uint32_t parent, uint32_t token)
{
    struct nfa_node *nodes = builder->nfa->nodes;

    for (uint32_t child = *link_for(&nodes[parent], token); child; child = nodes[child].sibling) {
        if (nodes[child].token == token)
            return child;
        builder->work++;
    }
    return add_child(builder, parent, token);
}

static uint32_t follow_set(struct builder *builder, uint32_t parent, const struct byte_set *set)
{
    uint32_t words[sizeof(*set) / sizeof(uint32_t)];

    memcpy(words, set, sizeof(words));
    return follow(builder, parent,
                  NFA_FIRST_SET + intern_add(&builder->nfa->sets, words, COUNT_OF(words)));
}

static uint32_t follow_token(struct builder *builder, uint32_t node,
                             const struct pattern_token *token)
{
    switch (token->kind) {
    case PATTERN_SET:
        return follow_set(builder, node, &token->set);
    case PATTERN_STAR:
        return follow(builder, node, NFA_STAR);
    case PATTERN_SLASH:
        /* A globstar takes the slash after it. */
        if (builder->nfa->nodes[node].token == NFA_GLOBSTAR)
            return node;
        return follow(builder, node, NFA_SLASH);
    case PATTERN_TWO_STARS:
        if (builder->nfa->nodes[node].token != NFA_GLOBSTAR)
            node = follow(builder, node, NFA_GLOBSTAR);
        follow(builder, node, NFA_SKIPPED);
        return node;
    default:
        return follow(builder, node, token->byte);
    }
}

static void add_spelling(struct builder *builder, const struct rule *rule, uint32_t layer,
                         const char *at)
{
    struct nfa *nfa = builder->nfa;
    uint32_t node = root_for(builder, rule, layer, *at == '/');
    bool guards = NFA_KIND_BIT(rule->kind) & STRICTER_KINDS;
    struct pattern_token token;

    at += strcmp(at, "/") == 0;
    while (pattern_token_read(&at, &token) != PATTERN_END) {
        node = follow_token(builder, node, &token);

        struct nfa_node *reached = &nfa->nodes[node];
        guards &= token.kind != PATTERN_TWO_STARS;
        if (!reached->starts_component)
            continue;
        if (guards && (!reached->guard || rule->label < reached->guard))
            reached->guard = rule->label;
        if (rule->entry)
            intern_add(&nfa->entries, (const uint32_t[]){ node, rule->entry }, 2);
    }
    ARENA_APPEND(builder->arena, nfa->rules, nfa->rule_count,
                 (struct nfa_rule){ rule, node, nfa->nodes[node].rules, layer });
    nfa->nodes[node].rules = (uint32_t)nfa->rule_count - 1;
}

static bool add_rule(struct builder *builder, const struct rule *rule, uint32_t layer)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const char *pattern = rule->pattern;
    const char **spellings = &pattern;
    const unsigned count = strchr(pattern, '{') ? pattern_expand(&scratch, pattern, &spellings) : 1;
    size_t bytes = 0;

    for (unsigned i = 0; i < count; i++) {
        add_spelling(builder, rule, layer, spellings[i]);
        bytes += strlen(spellings[i]);
    }
    if (bytes > builder->longest_bytes) {
        builder->longest_bytes = bytes;
        builder->longest = rule;
    }
    builder->work += bytes;
    return builder->work <= MAX_WORK && builder->nfa->node_count <= MAX_NODES &&
           builder->nfa->rule_count <= MAX_SPELLINGS;
}

bool nfa_build(struct arena *arena, const struct rule_layer *layers, size_t layer_count,
               struct nfa *out, const struct rule **out_culprit)
{
    struct builder builder = { .arena = arena, .nfa = out };

    *out = (struct nfa){ .sets.arena = arena, .entries.arena = arena };
    add_node(&builder, (struct nfa_node){ 0 });
    ARENA_APPEND(arena, out->rules, out->rule_count, (struct nfa_rule){ 0 });
    for (uint32_t layer = 0; layer < layer_count; layer++) {
        for (size_t i = 0; i < layers[layer].count; i++) {
            if (!add_rule(&builder, &layers[layer].rules[i], layer)) {
                *out_culprit = builder.longest;
                return false;
            }
        }
    }
    return true;
}

struct byte_set nfa_bytes_to(const struct nfa *nfa, uint32_t node)
{
    const uint32_t token = nfa->nodes[node].token;
    struct byte_set set = { 0 };

    if (token < BYTE_VALUES)
        byte_set_add(&set, token);
    else if (token >= NFA_FIRST_SET)
        memcpy(&set, intern_key(&nfa->sets, token - NFA_FIRST_SET), sizeof(set));
    else
        memset(&set, UINT8_MAX, sizeof(set));
    return set;
}

bool nfa_leads_to_entry(const struct nfa *nfa, uint32_t node, uint32_t entry)
{
    return intern_find(&nfa->entries, (const uint32_t[]){ node, entry }, 2) != INTERN_ABSENT;
}

/* The label with which a node will block the component however it goes on, or 0. */
static uint32_t certain_block(const struct nfa *nfa, uint32_t id)
{
    const struct nfa_node *node = &nfa->nodes[id];

    if (node->token != NFA_STAR || node->kind != RULE_BLOCKED || node->child || node->slash)
        return 0;

    const struct nfa_rule *only = &nfa->rules[node->rules];
    return only->next || only->rule->entry ? 0 : only->rule->label;
}

uint8_t nfa_blocking_layers(const struct nfa *nfa, const uint32_t *nodes, const uint32_t *end)
{
    uint8_t layers = 0;

    for (; nodes < end; nodes++)
        if (certain_block(nfa, *nodes))
            layers |= 1U << nfa->nodes[*nodes].layer;
    return layers;
}

size_t nfa_drop_outranked(const struct nfa *nfa, uint32_t *nodes, size_t count)
{
    uint32_t best[NFA_MAX_LAYERS] = { 0 };
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        const uint32_t label = certain_block(nfa, nodes[i]);
        uint32_t *leader = &best[nfa->nodes[nodes[i]].layer];

        if (label && (!*leader || label < certain_block(nfa, *leader)))
            *leader = nodes[i];
    }
    for (size_t i = 0; i < count; i++) {
        if (nodes[i] == best[nfa->nodes[nodes[i]].layer] || !certain_block(nfa, nodes[i]))
            nodes[kept++] = nodes[i];
    }
    return kept;
}

const struct rule *nfa_heaviest_rule(const struct nfa *nfa, uint64_t *weights)
{
    const struct nfa_rule *heaviest = &nfa->rules[0];

    for (size_t node = 1; node < nfa->node_count; node++)
        weights[node] += weights[nfa->nodes[node].parent];
    for (size_t i = 1; i < nfa->rule_count; i++) {
        if (!heaviest->rule || weights[nfa->rules[i].node] > weights[heaviest->node])
            heaviest = &nfa->rules[i];
    }
    return heaviest->rule;
}
