/* tests/unit/policy/automaton_property_test.c: random rules against the reference matcher.
 *
 * Round n uses seed n. ROUNDS in the environment asks for a longer run. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/automaton.h"
#include "policy/automaton/intern.h"
#include "policy/pattern.h"
#include "tests/unit/policy/reference.h"

enum {
    ROUNDS = 300,
    MAX_RULES = 10,
    KEYS = 200,
    TREE_PAIRS = 6,
    TREE_RIGHTS = TABLE_BIT(TABLE_READ) | TABLE_BIT(TABLE_WRITE) | TABLE_BIT(TABLE_SYMLINK),
};

/* Few names, so that rules and keys often meet. */
static const char *const names[] = { "a", "b", "ab", "c" };
static const char *const pattern_pieces[] = {
    "a",     "b",     ".",     "*",           "*",        "?",    "[a-b]", "[!a]",
    "[^bc]", "{a,b}", "{,b}a", "{a*,{c,?b}}", "\xc3\xa9", "\x80", "\\*",
};
static const char *const key_pieces[] = {
    "a", "a", "b", "b", "c", ".", "z", "*", "\xc3\xa9", "\xe2\x82\xac", "\x80", "\xc3", "\xff",
};
/* A byte of each sort that the patterns can tell apart. */
static const char alphabet[] = "/abc.*z\xc3\xa9\x80\x81\xff";

struct round {
    struct arena arena;
    unsigned seed;
    unsigned short random[3];
    struct rule_layer layers[3];
    size_t layer_count;
    struct automaton automaton;
};

static size_t below(struct round *round, size_t limit)
{
    return (size_t)nrand48(round->random) % limit;
}

#define PICK(round, items) ((items)[below((round), COUNT_OF(items))])

static const char *random_name(struct round *round, const char *const *pieces, size_t piece_count)
{
    const char *name = "";

    if (below(round, 2))
        return PICK(round, names);
    for (size_t left = 1 + below(round, 3); left > 0; left--)
        name = arena_printf(&round->arena, "%s%s", name, pieces[below(round, piece_count)]);
    return name;
}

static const char *random_pattern(struct round *round, bool is_path)
{
    struct error err;

    for (;;) {
        const char *pattern = "";

        for (size_t left = below(round, 8) ? 1 + below(round, 2) : below(round, 4); left > 0;
             left--)
            pattern = arena_printf(&round->arena, "%s/%s", pattern,
                                   random_name(round, pattern_pieces, COUNT_OF(pattern_pieces)));
        if (*pattern && below(round, 3) == 0)
            pattern = arena_printf(&round->arena, "%s/**%s", below(round, 3) ? "" : "/a", pattern);
        pattern = *pattern ? pattern + !is_path : "/";
        if (pattern_check(pattern, &err) == 0)
            return pattern;
    }
}

static const char *random_key(struct round *round)
{
    const char *key = "";

    for (size_t left = below(round, 6); left > 0; left--)
        key = arena_printf(&round->arena, "%s/%s", key,
                           random_name(round, key_pieces, COUNT_OF(key_pieces)));
    return *key ? key + (below(round, 8) == 0) : "/";
}

static struct rule random_rule(struct round *round)
{
    static const enum rule_kind common[] = { RULE_READ_ONLY, RULE_READ_WRITE, RULE_READ_WRITE,
                                             RULE_BLOCKED,   RULE_BLOCKED,    RULE_EXCEPT };
    struct rule rule = { 0 };

    rule.kind = below(round, 2) ? PICK(round, common) : below(round, RULE_NET_DENY + 1);
    rule.pattern = random_pattern(round, rule.kind < RULE_NET_ALLOW || below(round, 8) == 0);
    rule.label = 1 + below(round, 20);
    rule.from_base = below(round, 3) == 0;
    if (rule.kind == RULE_EXCEPT || (rule.kind == RULE_BLOCKED && below(round, 2)))
        rule.entry = 1 + below(round, 2);
    return rule;
}

static struct automaton build(struct round *round)
{
    struct automaton automaton;
    const struct rule *culprit;
    struct error err;

    if (automaton_build(&round->arena, round->layers, round->layer_count, &automaton, &culprit,
                        &err) < 0)
        fail_msg("seed %u: %s", round->seed, err.text);
    return automaton;
}

/* Chance alone seldom makes a block and an exception of its entry meet. */
static void add_excepted_block(struct round *round, struct rule_layer *layer)
{
    static const char *const patterns[] = { "/a", "/*/b", "/**/a*", "/**/b", "/**/?" };
    const uint32_t entry = 1 + below(round, 2);

    for (unsigned kind = RULE_BLOCKED; kind <= RULE_EXCEPT; kind++) {
        const char *pattern = PICK(round, patterns);
        const uint32_t label = 1 + below(round, 20);

        ARENA_APPEND(&round->arena, layer->rules, layer->count,
                     (struct rule){ kind, pattern, label, .entry = entry });
    }
}

static void start_round(struct round *round)
{
    round->layer_count = below(round, 3) ? 1 : below(round, 4) ? 2 : 3;
    for (size_t i = 0; i < round->layer_count; i++) {
        struct rule_layer *layer = &round->layers[i];

        layer->exec_listed = below(round, 2);
        layer->is_audited = below(round, round->layer_count > 1 ? 3 : 4) == 0;
        for (uint32_t lack = 0; i > 0 && lack < RULE_LACKS; lack++)
            layer->lacks[lack] = 30 + RULE_LACKS * i + lack;
        if (below(round, 2))
            ARENA_APPEND(&round->arena, layer->rules, layer->count,
                         (struct rule){ RULE_READ_WRITE, "/", .label = 21 + i });
        for (size_t left = below(round, MAX_RULES / round->layer_count + 1); left > 0; left--)
            ARENA_APPEND(&round->arena, layer->rules, layer->count, random_rule(round));
        if (below(round, 4) == 0)
            add_excepted_block(round, layer);
    }
    round->automaton = build(round);
}

static bool has_audited(const struct round *round)
{
    for (size_t i = 0; i < round->layer_count; i++)
        if (round->layers[i].is_audited)
            return true;
    return false;
}

static void expect(const struct round *round, bool holds, const char *what, const char *key)
{
    if (holds)
        return;
    for (size_t i = 0; i < round->layer_count; i++) {
        if (round->layers[i].is_audited)
            print_error("layer %zu is audited\n", i);
        for (size_t j = 0; j < round->layers[i].count; j++) {
            const struct rule *rule = &round->layers[i].rules[j];

            print_error("layer %zu kind %d label %u entry %u %s\n", i, rule->kind, rule->label,
                        rule->entry, rule->pattern);
        }
    }
    fail_msg("seed %u: wrong %s for %s", round->seed, what, key);
}

static void check_verdicts(struct round *round)
{
    for (size_t i = 0; i < KEYS; i++) {
        const char *key = random_key(round);
        const struct table_verdict got = table_judge(&round->automaton.table, key);
        const struct table_verdict want = reference_judge(round->layers, round->layer_count, key);
        const uint32_t tree = TABLE_SPARED_TREE(got.rights) << TABLE_SPARED_TREE_SHIFT;

        expect(round, has_audited(round) || tree == 0, "spared tree", key);
        expect(round, (got.rights & ~TABLE_FINAL & ~tree) == want.rights, "rights", key);
        expect(round, memcmp(got.rule, want.rule, sizeof(got.rule)) == 0, "rule", key);
    }
}

static void check_sketch(struct round *round)
{
    struct table sketch;

    assert_true(automaton_sketch(&round->arena, round->layers, &sketch));
    for (size_t i = 0; i < KEYS / 4; i++) {
        const char *key = random_key(round);

        expect(round,
               (table_judge(&sketch, key).rights & ~TABLE_FINAL) ==
                   reference_judge(round->layers, 1, key).rights,
               "rights in the sketch", key);
    }
}

static void check_effects(struct round *round)
{
    for (size_t i = 0; i < KEYS / 4; i++) {
        const char *key = random_key(round);

        for (size_t rule = 0; rule < round->layers[0].count; rule++) {
            const struct rule_effect got = round->automaton.effects[rule];
            const struct rule_effect least = reference_effect(&round->layers[0], rule, key);

            expect(round, got.grants >= least.grants, "grants", key);
            expect(round, got.hides >= least.hides, "hides", key);
            expect(round, got.hides_base >= least.hides_base, "hides_base", key);
            expect(round, got.protects >= least.protects, "protects", key);
        }
    }
}

static uint32_t after_byte(const struct round *round, uint32_t state, char byte)
{
    return table_advance(&round->automaton.table, state, (const char[]){ byte, 0 });
}

static uint32_t rights_at(const struct round *round, uint32_t state)
{
    return table_verdict_at(&round->automaton.table, state).rights;
}

/* Searches every pair of states beneath two directories. */
static bool differ_beneath(struct round *round, const char *left, const char *right,
                           uint32_t rights)
{
    const struct table *table = &round->automaton.table;
    struct intern seen = { .arena = &round->arena };
    const uint32_t first[] = { after_byte(round, table_advance(table, TABLE_START, left), '/'),
                               after_byte(round, table_advance(table, TABLE_START, right), '/'),
                               true };

    intern_add(&seen, first, COUNT_OF(first));
    for (uint32_t i = 0; i < seen.count; i++) {
        const uint32_t *pair = intern_key(&seen, i);
        const bool is_after_slash = pair[2];

        if (!is_after_slash && ((rights_at(round, pair[0]) ^ rights_at(round, pair[1])) & rights))
            return true;
        for (const char *byte = alphabet + is_after_slash; *byte; byte++) {
            const uint32_t next[] = { after_byte(round, pair[0], *byte),
                                      after_byte(round, pair[1], *byte), *byte == '/' };

            intern_add(&seen, next, COUNT_OF(next));
        }
    }
    return false;
}

static void check_trees(struct round *round)
{
    const struct table *table = &round->automaton.table;

    for (size_t i = 0; i < TREE_PAIRS; i++) {
        const char *left = random_key(round);
        const char *right = random_key(round);
        const struct table_verdict one = table_judge(table, left),
                                   other = table_judge(table, right);
        const char *pair = arena_printf(&round->arena, "%s and %s", left, right);

        expect(round, (one.tree != other.tree) == differ_beneath(round, left, right, TREE_RIGHTS),
               "tree", pair);
        if (has_audited(round))
            expect(round,
                   (TABLE_SPARED_TREE(one.rights) != TABLE_SPARED_TREE(other.rights)) ==
                       differ_beneath(round, left, right, TABLE_SPARED(TREE_RIGHTS)),
                   "spared tree", pair);
    }
}

/* What the kernel relies on, for every state. */
static void check_layout(struct round *round)
{
    const struct table *table = &round->automaton.table;
    struct intern seen = { .arena = &round->arena };
    size_t rows_end = 0;
    size_t first_record = table->count;

    intern_add(&seen, &(uint32_t){ TABLE_START }, 1);
    for (uint32_t i = 0; i < seen.count; i++) {
        const uint32_t state = *intern_key(&seen, i);
        bool stays = true;

        assert_true(state + TABLE_COLUMN_VERDICT < table->count);
        for (unsigned byte = 1; byte <= UINT8_MAX; byte++) {
            const uint32_t next = after_byte(round, state, (char)byte);

            stays &= intern_add(&seen, &next, 1) == i;
        }
        expect(round, stays == !!(table_verdict_at(table, state).rights & TABLE_FINAL),
               "TABLE_FINAL", "a state");

        const size_t record = table->cells[state + TABLE_COLUMN_VERDICT] >> TABLE_LABEL_BITS;
        assert_true(record + sizeof(struct table_verdict) / sizeof(uint32_t) <= table->count);
        first_record = MIN(first_record, record);
        rows_end = MAX(rows_end, state + TABLE_COLUMN_VERDICT + 1);
    }
    assert_true(rows_end <= first_record);
    assert_int_equal(seen.count, round->automaton.state_count);
}

static void check_order(struct round *round)
{
    for (size_t i = 0; i < round->layer_count; i++) {
        struct rule *rules = round->layers[i].rules;

        for (size_t left = round->layers[i].count; left > 1; left--) {
            const size_t other = below(round, left);
            const struct rule last = rules[left - 1];

            rules[left - 1] = rules[other];
            rules[other] = last;
        }
    }

    const struct table before = round->automaton.table;
    const struct table after = build(round).table;
    expect(round,
           before.count == after.count &&
               memcmp(before.cells, after.cells, after.count * sizeof(*after.cells)) == 0,
           "cells", "shuffled rules");
}

static struct property {
    const char *name;
    void (*check)(struct round *round);
    unsigned rarity; /* a costly check takes one round in this many */
} properties[] = {
    { "rights and rules are the reference's", check_verdicts, 1 },
    { "a sketch has the same rights", check_sketch, 8 },
    { "no effect is missed", check_effects, 1 },
    { "trees are equal just when all beneath them is", check_trees, 2 },
    { "rows, records and TABLE_FINAL are sound", check_layout, 8 },
    { "the order of rules changes no cell", check_order, 2 },
};

static void run_rounds(void **state)
{
    const struct property *property = *state;
    const char *asked = getenv("ROUNDS");
    const unsigned long rounds = asked ? strtoul(asked, NULL, 10) : ROUNDS;

    for (unsigned seed = 0; seed < rounds; seed += property->rarity) {
        struct round round = { .seed = seed, .random = { 0x330e, seed, seed >> 16 } };

        start_round(&round);
        property->check(&round);
        arena_release(&round.arena);
    }
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(properties)];

    for (size_t i = 0; i < COUNT_OF(tests); i++)
        tests[i] =
            (struct CMUnitTest){ properties[i].name, run_rounds, .initial_state = &properties[i] };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
