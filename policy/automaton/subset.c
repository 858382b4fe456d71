/* policy/automaton/subset.c: the subset construction, one subset at a time. */
#include "policy/automaton/subset.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "policy/automaton/graph.h"

enum {
    /* Plain patterns need about one subset a node, so a blow-up shows long before the table
     * fills. */
    SUBSETS_PER_NODE = 4,
    SPARE_SUBSETS = 1 << 16,
    MAX_KEY_WORDS = 1 << 24,
    MAX_WORK = 1 << 28,
    SORT_WORK = 8,   /* for each item sorted */
    MATCH_WORK = 64, /* for each match kept, which bounds their memory */
};

struct subset_move {
    struct byte_set bytes;
    uint32_t target;
};

void subsets_init(struct subsets *subsets, struct arena *arena, const struct nfa *nfa)
{
    *subsets = (struct subsets){ .arena = arena, .nfa = nfa, .keys.arena = arena };
    /* One step reaches a node three times at most: by a star, by that star's parent, and by a
     * loop. */
    subsets->key = arena_alloc(arena, (3 * nfa->node_count + 1) * sizeof(*subsets->key));
}

bool subsets_exhausted(const struct subsets *subsets)
{
    return subsets->work > MAX_WORK || subsets->keys.word_count > MAX_KEY_WORDS ||
           subsets->count > SUBSETS_PER_NODE * subsets->nfa->node_count + SPARE_SUBSETS;
}

void subsets_exhaust(struct subsets *subsets)
{
    subsets->work += MAX_WORK + 1;
}

const uint32_t *subset_nodes(const struct subsets *subsets, uint32_t id, const uint32_t **out_end)
{
    const uint32_t *key = intern_key(&subsets->keys, id);

    *out_end = key + intern_length(&subsets->keys, id);
    return key + 1;
}

/* The subset of the `count` nodes at `subsets->key + 1`, which are in order but may repeat. */
static uint32_t add_subset(struct subsets *subsets, bool starts_component, size_t count)
{
    uint32_t *key = subsets->key;
    size_t length = 1;

    key[0] = starts_component;
    for (size_t i = 1; i <= count; i++) {
        if (length == 1 || key[i] != key[length - 1])
            key[length++] = key[i];
    }
    subsets->work += count;

    const uint32_t id = intern_add(&subsets->keys, key, length);
    if (id == subsets->count)
        ARENA_PUSH(subsets->arena, subsets->items, subsets->count,
                   (struct subset){ .starts_component = starts_component });
    return id;
}

static int compare_words(uint32_t left, uint32_t right)
{
    return (left > right) - (left < right);
}

static int compare_nodes(const void *left, const void *right)
{
    return compare_words(*(const uint32_t *)left, *(const uint32_t *)right);
}

static int compare_moves(const void *left, const void *right)
{
    return compare_words(((const struct subset_move *)left)->target,
                         ((const struct subset_move *)right)->target);
}

static int compare_matches(const void *left_match, const void *right_match)
{
    const struct nfa_rule *left = left_match;
    const struct nfa_rule *right = right_match;

    return compare_words(left->layer, right->layer)
               ?: compare_words(left->rule->kind, right->rule->kind)
                      ?: compare_words(left->rule->label, right->rule->label);
}

static void sort(struct subsets *subsets, void *items, size_t count, size_t size,
                 int (*compare)(const void *, const void *))
{
    subsets->work += SORT_WORK * count;
    if (items && count > 1)
        qsort(items, count, size, compare);
}

/* Adds a node that a slash or the start leads to, and returns the new count. */
static size_t enter(struct subsets *subsets, size_t count, uint32_t node)
{
    for (; node; node = subsets->nfa->nodes[node].globstar)
        subsets->key[++count] = node;
    return count;
}

uint32_t subset_start(struct subsets *subsets)
{
    size_t count = 0;

    for (size_t i = 0; i < subsets->nfa->root_count; i++)
        count = enter(subsets, count, subsets->nfa->roots[i]);
    sort(subsets, subsets->key + 1, count, sizeof(uint32_t), compare_nodes);
    return add_subset(subsets, false, count);
}

uint32_t subset_without(struct subsets *subsets, uint32_t id, const struct subset_kinds *dropped)
{
    const uint32_t *end;
    size_t count = 0;

    for (const uint32_t *at = subset_nodes(subsets, id, &end); at < end; at++) {
        const struct nfa_node *node = &subsets->nfa->nodes[*at];

        if (!(dropped->of_layer[node->layer] & NFA_KIND_BIT(node->kind)))
            subsets->key[++count] = *at;
        subsets->work++;
    }
    return add_subset(subsets, subsets->items[id].starts_component, count);
}

static void add_move(struct subsets *subsets, uint32_t target, struct byte_set bytes)
{
    if (subsets->move_count == subsets->move_room)
        ARENA_APPEND(subsets->arena, subsets->moves, subsets->move_room, (struct subset_move){ 0 });
    subsets->moves[subsets->move_count++] = (struct subset_move){ bytes, target };
}

static void add_own_moves(struct subsets *subsets, uint32_t id)
{
    const struct nfa *nfa = subsets->nfa;

    if (nfa->nodes[id].token == NFA_STAR || nfa->nodes[id].token == NFA_SKIPPED)
        add_move(subsets, id, nfa_bytes_to(nfa, id));
    for (uint32_t child = nfa->nodes[id].child; child; child = nfa->nodes[child].sibling)
        add_move(subsets, child, nfa_bytes_to(nfa, child));
}

static void add_moves(struct subsets *subsets, uint32_t id)
{
    const struct nfa_node *node = &subsets->nfa->nodes[id];
    const size_t first = subsets->move_count;

    add_own_moves(subsets, id);
    if (node->star)
        add_own_moves(subsets, node->star);
    if (node->token < NFA_FIRST_SET || !nfa_bytes_to(subsets->nfa, id).words[BYTE_SET_LEADS])
        return;
    /* The rest of a character belongs to the token that took its first byte. */
    for (size_t i = first; i < subsets->move_count; i++)
        subsets->moves[i].bytes.words[BYTE_SET_CONTINUATIONS] = 0;
    add_move(subsets, id, (struct byte_set){ .words[BYTE_SET_CONTINUATIONS] = ~0ULL });
}

static uint32_t step(struct subsets *subsets, unsigned byte)
{
    size_t count = 0;

    for (size_t i = 0; i < subsets->move_count; i++) {
        if (byte_set_has(&subsets->moves[i].bytes, byte))
            subsets->key[++count] = subsets->moves[i].target;
    }
    subsets->work += subsets->move_count;
    if (count > 1)
        count = nfa_drop_outranked(subsets->nfa, subsets->key + 1, count);
    return add_subset(subsets, false, count);
}

/* Finds the bytes that some move treats unlike byte 0, and those that some move treats unlike the
 * byte before. */
static void survey_moves(const struct subsets *subsets, struct byte_set *unusual,
                         struct byte_set *changes)
{
    for (size_t i = 0; i < subsets->move_count; i++) {
        const uint64_t *words = subsets->moves[i].bytes.words;

        for (size_t word = 0; word < BYTE_SET_WORDS; word++) {
            unusual->words[word] |= words[word] ^ -(words[0] & 1);
            changes->words[word] |= (words[word] ^ words[word] << 1) | 1;
        }
    }
    unusual->words[0] &= ~(1ULL << '/');
    byte_set_add(changes, '/' + 1);
}

static void find_edges(struct subsets *subsets, struct subset *subset)
{
    struct byte_set unusual = { 0 };
    struct byte_set changes = { 0 };
    const uint32_t usual = step(subsets, 0);
    uint32_t target = usual;
    uint32_t edges[BYTE_VALUES];

    survey_moves(subsets, &unusual, &changes);
    edges[subset->edge_count++] = graph_edge(usual, 0);
    for (unsigned word = 0; word < BYTE_SET_WORDS; word++) {
        for (uint64_t left = unusual.words[word]; left; left &= left - 1) {
            const unsigned byte = word * BYTE_SET_WORD_BITS + (unsigned)__builtin_ctzll(left);

            if (byte_set_has(&changes, byte) && !subsets_exhausted(subsets))
                target = step(subsets, byte);
            if (target != usual)
                edges[subset->edge_count++] = graph_edge(target, byte);
        }
    }
    subset->edges = arena_copy(subsets->arena, edges, subset->edge_count * sizeof(*edges));
}

static void find_end(struct subsets *subsets, uint32_t id, struct subset *subset)
{
    const struct nfa *nfa = subsets->nfa;
    struct nfa_rule *matches = NULL;
    const uint32_t *end;
    size_t count = 0;

    for (const uint32_t *at = subset_nodes(subsets, id, &end); at < end; at++) {
        /* No wildcard matches an empty component. */
        if (nfa->nodes[*at].starts_component)
            continue;
        for (uint32_t node = *at; node; node = nfa->nodes[node].star) {
            for (uint32_t rule = nfa->nodes[node].rules; rule; rule = nfa->rules[rule].next)
                ARENA_APPEND(subsets->arena, matches, subset->match_count, nfa->rules[rule]);
            count = enter(subsets, count, nfa->nodes[node].slash);
        }
    }
    subsets->work += MATCH_WORK * subset->match_count;
    sort(subsets, matches, subset->match_count, sizeof(*matches), compare_matches);
    sort(subsets, subsets->key + 1, count, sizeof(uint32_t), compare_nodes);
    subset->matches = matches;
    subset->after_slash = add_subset(subsets, true, count);
}

struct subset subset_expand(struct subsets *subsets, uint32_t id)
{
    struct subset subset = subsets->items[id];
    const uint32_t *end;

    if (subset.edges)
        return subset;

    const uint32_t *nodes = subset_nodes(subsets, id, &end);

    subset.blocking_layers = nfa_blocking_layers(subsets->nfa, nodes, end);
    subsets->move_count = 0;
    for (const uint32_t *at = nodes; at < end; at++)
        add_moves(subsets, *at);
    sort(subsets, subsets->moves, subsets->move_count, sizeof(*subsets->moves), compare_moves);
    find_edges(subsets, &subset);
    if (!subset.starts_component)
        find_end(subsets, id, &subset);
    subsets->items[id] = subset;
    return subset;
}

struct subset_end subset_end_for(struct subsets *subsets, const struct subset *ended,
                                 uint32_t layer)
{
    struct subset_end end = { .subsets = subsets, .layer = layer, .next = ended->after_slash };

    for (size_t i = 0; i < ended->match_count; i++) {
        if (ended->matches[i].layer == layer && end.match_count++ == 0)
            end.matches = &ended->matches[i];
    }
    subsets->work += ended->match_count;
    return end;
}
