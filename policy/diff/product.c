/* policy/diff/product.c: walk the product of two tables, breadth first. */
#include "policy/diff/product.h"

#include <limits.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/automaton.h"
#include "policy/diff/comparison.h"

#define ALL_RIGHTS (TABLE_BIT(TABLE_RIGHTS) - 1)
#define AFTER_SLASH (1U << 31) /* beside the state of PRODUCT_KEYS */
#define PLAIN_BYTES "xabcdefghijklmnopqrstuvwyz1234567890XABCDEFGHIJKLMNOPQRSTUVWYZ/_-."

enum { BYTES = TABLE_COLUMN_VERDICT };

_Static_assert(PRODUCT_MAX_STATES + BYTES < 1U << (32 - CHAR_BIT), "an arrival fits one word");

struct product_walk {
    const struct product *product;
    struct intern states;
    uint32_t *arrivals; /* for each state, the one that first led to it, above the byte that did */
    size_t arrival_count;
    uint32_t at;
    size_t depth;
    unsigned char order[BYTES - 1];
};

/* The first byte to reach a state is the one that examples show. */
static void order_bytes(unsigned char *order)
{
    size_t count = 0;

    for (const char *plain = PLAIN_BYTES; *plain; plain++)
        order[count++] = (unsigned char)*plain;
    for (unsigned i = 0; i < BYTES; i++) {
        const unsigned char byte = (unsigned char)('!' + i);

        if (byte && !strchr(PLAIN_BYTES, byte))
            order[count++] = byte;
    }
}

static void reach(struct product_walk *walk, const uint32_t *states, unsigned byte)
{
    if (intern_add(&walk->states, states, PRODUCT_PARTS) == walk->arrival_count)
        ARENA_APPEND(walk->states.arena, walk->arrivals, walk->arrival_count,
                     walk->at << CHAR_BIT | byte);
}

static void expand(struct product_walk *walk, const uint32_t *states, bool is_after_slash)
{
    uint32_t next[PRODUCT_PARTS][BYTES], last[PRODUCT_PARTS] = { 0 };

    for (size_t part = 0; part < PRODUCT_PARTS; part++)
        table_successors(&walk->product->tables[part], states[part], next[part]);
    for (size_t i = 0; i < COUNT_OF(walk->order); i++) {
        const unsigned byte = walk->order[i];
        const uint32_t triple[] = { next[PRODUCT_FROM][byte], next[PRODUCT_TO][byte],
                                    next[PRODUCT_KEYS][byte] | (byte == '/' ? AFTER_SLASH : 0) };

        if ((byte == '/' && is_after_slash) || (i > 0 && memcmp(triple, last, sizeof(last)) == 0))
            continue;
        memcpy(last, triple, sizeof(last));
        reach(walk, triple, byte);
    }
}

static bool is_dead(const struct table_verdict *verdict, uint32_t rights)
{
    return (verdict->rights & (TABLE_FINAL | rights)) == TABLE_FINAL;
}

static bool step(struct product_walk *walk)
{
    const struct product *product = walk->product;
    struct product_verdicts verdicts;
    const struct table_verdict *keys = &verdicts.of[PRODUCT_KEYS], *to = &verdicts.of[PRODUCT_TO];
    uint32_t states[PRODUCT_PARTS];

    memcpy(states, intern_key(&walk->states, walk->at), sizeof(states));

    const bool is_after_slash = states[PRODUCT_KEYS] & AFTER_SLASH;

    states[PRODUCT_KEYS] &= ~AFTER_SLASH;
    for (size_t part = 0; part < PRODUCT_PARTS; part++)
        verdicts.of[part] = table_verdict_at(&product->tables[part], states[part]);
    if (is_dead(keys, TABLE_BIT(TABLE_NET)))
        return true;
    /* Only the root ends in a slash. */
    if (table_allows(keys, TABLE_NET) && (!is_after_slash || walk->depth == 1) &&
        ((to->rights & ALL_RIGHTS) || product->sees_refusals) &&
        !product->visit(product->context, walk, &verdicts))
        return false;
    if (product->sees_refusals || !is_dead(to, ALL_RIGHTS))
        expand(walk, states, is_after_slash);
    return walk->states.count <= PRODUCT_MAX_STATES;
}

int product_walk(const struct product *product, struct error *err)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    struct product_walk walk = { product, .states.arena = &scratch };

    order_bytes(walk.order);
    reach(&walk, (const uint32_t[]){ TABLE_START, TABLE_START, TABLE_START }, 0);
    for (; walk.at < walk.states.count && walk.depth < PATH_MAX; walk.depth++)
        for (const size_t end = walk.states.count; walk.at < end; walk.at++)
            if (!step(&walk))
                return comparison_refuse(product->subject, err);
    return 0;
}

char *product_key(struct arena *arena, const struct product_walk *walk)
{
    char *key = arena_alloc(arena, walk->depth + 1);
    uint32_t state = walk->at;

    for (size_t left = walk->depth; left > 0; state = walk->arrivals[state] >> CHAR_BIT)
        key[--left] = (char)(walk->arrivals[state] & UCHAR_MAX);
    return key;
}

bool product_is_alike(const struct product *product, const char *key, const char *other)
{
    for (size_t part = 0; part < PRODUCT_PARTS; part++) {
        const struct table_verdict one = table_judge(&product->tables[part], key);
        const struct table_verdict two = table_judge(&product->tables[part], other);

        if (((one.rights ^ two.rights) & ALL_RIGHTS) ||
            memcmp(one.rule, two.rule, sizeof(one.rule)) != 0)
            return false;
    }
    return strlen(other) < PATH_MAX;
}

void product_add_rule(struct arena *arena, struct rule_layer *layer, enum rule_kind kind,
                      const char *pattern, uint32_t label)
{
    ARENA_APPEND(arena, layer->rules, layer->count,
                 (struct rule){ .kind = kind, .pattern = pattern, .label = label });
}

int product_build(struct arena *arena, const struct rule_layer *layer, struct table *out,
                  struct error *err)
{
    struct automaton automaton;
    const struct rule *culprit;

    if (automaton_build(arena, layer, 1, &automaton, &culprit, err) < 0)
        return error_within(err, "cannot compare the policies");
    *out = automaton.table;
    return 0;
}

struct rule_layer product_all_paths(struct arena *arena)
{
    struct rule_layer layer = { 0 };

    product_add_rule(arena, &layer, RULE_NET_ALLOW, "/", 1);
    product_add_rule(arena, &layer, RULE_NET_DENY, "/**/[.]", 1);
    product_add_rule(arena, &layer, RULE_NET_DENY, "/**/[.][.]", 1);
    return layer;
}
