/* tests/unit/policy/automaton_test.c: worked examples of verdicts and effects, and the limits. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/automaton.h"

enum { MAX_RULES = 4 };

// clang-format off
#define RO(text) { RULE_READ_ONLY, .pattern = (text) }
#define RW(text) { RULE_READ_WRITE, .pattern = (text) }
#define BLOCK(text) { RULE_BLOCKED, .pattern = (text) }
#define RULE(kind, text) { RULE_##kind, .pattern = (text) }
#define ENTRY(kind, text, number) { RULE_##kind, (text), .entry = (number) }
// clang-format on

/* Labels count from 1. */
static struct example {
    const char *name;
    struct rule rules[MAX_RULES];
    const char *key;
    enum table_right right;
    bool is_allowed;
    uint32_t label;
} examples[] = {
    { "no rules", { { 0 } }, "/a", TABLE_READ, false, 0 },
    { "the root itself", { RO("/") }, "/", TABLE_READ, true, 1 },
    { "the empty key", { RO("/") }, "", TABLE_READ, false, 0 },
    { "a network key is no path", { RO("/"), RO("/**/*") }, "labll", TABLE_READ, false, 0 },
    { "a path is no network key", { RULE(NET_ALLOW, "*") }, "/a", TABLE_NET, false, 0 },
    { "a longer name", { RO("/usr") }, "/usr2", TABLE_READ, false, 0 },
    { "a star needs a component", { RO("/*") }, "/", TABLE_READ, false, 0 },
    { "a globstar needs none", { RO("/**/x") }, "/x", TABLE_READ, true, 1 },
    { "spare slashes", { RW("/"), BLOCK("/a/b") }, "//a//b/", TABLE_READ, false, 2 },
    { "']' first in a set", { RO("/[]-a]") }, "/^", TABLE_READ, true, 1 },
    { "'-' last in a set", { RO("/[a-]") }, "/-", TABLE_READ, true, 1 },
    { "a range takes no slash", { RO("/a[+-9]b") }, "/a/b", TABLE_READ, false, 0 },
    { "a tie is read-only", { RW("/a"), RO("/?") }, "/a", TABLE_WRITE, false, 2 },
    { "deeper wins", { RO("/a"), RW("/**/b") }, "/a/b", TABLE_WRITE, true, 2 },
    { "blocked beats deeper", { BLOCK("/a"), RW("/a/b") }, "/a/b", TABLE_READ, false, 1 },
    { "an exception",
      { RO("/"), ENTRY(BLOCKED, "/a", 1), ENTRY(EXCEPT, "/a/b", 1) },
      "/a/b",
      TABLE_READ,
      true,
      1 },
    { "another entry's exception",
      { RO("/"), BLOCK("/a"), ENTRY(EXCEPT, "/a/b", 1) },
      "/a/b",
      TABLE_READ,
      false,
      2 },
    { "no symlink before a globstar",
      { RW("/"), BLOCK("/a/**/x") },
      "/a",
      TABLE_SYMLINK,
      false,
      2 },
    { "a symlink within a globstar",
      { RW("/"), BLOCK("/a/**/x") },
      "/a/b",
      TABLE_SYMLINK,
      true,
      1 },
};

/* Of the first rule. */
static struct effect_row {
    const char *name;
    struct rule rules[MAX_RULES];
    struct rule_effect effect;
} effect_rows[] = {
    { "a cancelled grant", { RO("/a/b"), BLOCK("/a") }, { 0 } },
    { "a grant left by an exception",
      { RO("/a"), ENTRY(BLOCKED, "/a", 1), ENTRY(EXCEPT, "/a/b", 1) },
      { .grants = true } },
    { "a block outside all grants", { BLOCK("/a/**/x"), RW("/b") }, { 0 } },
    { "a block above a grant", { BLOCK("/**/.ssh"), RO("/h/.ssh/config") }, { .hides = true } },
    { "a block in the base",
      { BLOCK("/usr/x"), { RULE_READ_ONLY, "/usr", .from_base = true } },
      { .hides_base = true } },
    { "a block in a grant in the base",
      { BLOCK("/tmp/w/x"), RW("/tmp/w"), { RULE_READ_WRITE, "/tmp", .from_base = true } },
      { .hides = true } },
    { "a block wholly excepted",
      { ENTRY(BLOCKED, "/a/x", 1), ENTRY(EXCEPT, "/a", 1), RW("/") },
      { 0 } },
    { "a carve-out", { RO("/**/x"), RW("/a") }, { .grants = true, .protects = true } },
    { "read-only above a writable tree", { RO("/a"), RW("/a/b") }, { .grants = true } },
};

static int build(struct arena *arena, struct rule_layer layer, struct automaton *out,
                 const struct rule **out_culprit)
{
    struct error err;

    for (size_t i = 0; i < layer.count; i++)
        layer.rules[i].label = i + 1;
    return automaton_build(arena, &layer, 1, out, out_culprit, &err);
}

static struct automaton build_listed(struct arena *arena, struct rule *rules)
{
    struct rule_layer layer = { .rules = rules };
    struct automaton automaton;
    const struct rule *culprit;

    while (layer.count < MAX_RULES && rules[layer.count].pattern)
        layer.count++;
    assert_int_equal(build(arena, layer, &automaton, &culprit), 0);
    return automaton;
}

static void check_example(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct example *row = *state;
    const struct table table = build_listed(&arena, row->rules).table;
    const struct table_verdict verdict = table_judge(&table, row->key);

    assert_int_equal(table_allows(&verdict, row->right), row->is_allowed);
    assert_int_equal(verdict.rule[row->right], row->label);
}

static void check_effect(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct effect_row *row = *state;

    assert_memory_equal(build_listed(&arena, row->rules).effects, &row->effect,
                        sizeof(row->effect));
}

static void a_plain_tree_is_final(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct rule rules[MAX_RULES] = { RO("/usr"), RO("/usr/lib") };

    (void)state;
    const struct table both = build_listed(&arena, rules).table;
    assert_false(table_judge(&both, "/usr/").rights & TABLE_FINAL);
    assert_true(table_judge(&both, "/usr/b").rights & TABLE_FINAL);
    assert_true(table_judge(&both, "/usr/lib/").rights & TABLE_FINAL);
}

static void bad_rules_are_named(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct {
        struct rule rule;
        int result;
    } rows[] = {
        { BLOCK("/**/*a????????????????????"), -E2BIG },
        { BLOCK("/**/a/*/*/*/*/*/*/*/*/*/*/*/*/*/*/*/*/*/*/*/*/b"), -E2BIG },
        { BLOCK("/a["), -EINVAL },
        { RO("relative"), -EINVAL },
        { RULE(EXCEPT, "/no-entry"), -EINVAL },
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct rule rules[] = { BLOCK("/**/.env"), rows[i].rule, RW("/a/rather/long/plain/path") };
        struct automaton automaton;
        const struct rule *culprit;

        assert_int_equal(build(&arena, (struct rule_layer){ rules, .count = COUNT_OF(rules) },
                               &automaton, &culprit),
                         rows[i].result);
        assert_ptr_equal(culprit, &rules[1]);
    }
}

/* Each rule is `head`, a name of its own and `tail`, and must decide for "/w/" and that name. */
static struct crowd {
    const char *name;
    enum rule_kind kind;
    const char *head, *tail;
    unsigned count;
} crowds[] = {
    { "10,000 plain rules", RULE_READ_ONLY, "/w/", "", 10000 },
    { "1,000 names blocked anywhere", RULE_BLOCKED, "/**/", "", 1000 },
    { "1,000 programs denied anywhere", RULE_EXEC_DENY, "/**/", "", 1000 },
    { "30 words blocked within names", RULE_BLOCKED, "/**/*", "*", 30 },
};

static const char *name_for(struct arena *arena, unsigned number)
{
    return arena_printf(arena, "%08x", (number + 1) * 0x9e3779b1U);
}

static void check_crowd(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct crowd *row = *state;
    const struct rule others[] = { RW("/w"), BLOCK("/**/.env"), BLOCK("/**/*.pem") };
    struct rule_layer layer = { 0 };
    struct automaton automaton;
    const struct rule *culprit;

    for (unsigned i = 0; i < row->count; i++)
        ARENA_APPEND(
            &arena, layer.rules, layer.count,
            (struct rule){ row->kind, .pattern = arena_printf(&arena, "%s%s%s", row->head,
                                                              name_for(&arena, i), row->tail) });
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ARENA_APPEND(&arena, layer.rules, layer.count, others[i]);
    assert_int_equal(build(&arena, layer, &automaton, &culprit), 0);
    for (unsigned i = 0; i < row->count; i++) {
        const char *key = arena_printf(&arena, "/w/%s", name_for(&arena, i));

        assert_int_equal(table_judge(&automaton.table, key).rule[TABLE_EXEC], i + 1);
    }
}

int main(void)
{
    struct CMUnitTest tests[2 + COUNT_OF(examples) + COUNT_OF(effect_rows) + COUNT_OF(crowds)] = {
        cmocka_unit_test(a_plain_tree_is_final),
        cmocka_unit_test(bad_rules_are_named),
    };
    struct CMUnitTest *next = tests + 2;

    for (size_t i = 0; i < COUNT_OF(examples); i++)
        *next++ =
            (struct CMUnitTest){ examples[i].name, check_example, .initial_state = &examples[i] };
    for (size_t i = 0; i < COUNT_OF(effect_rows); i++)
        *next++ = (struct CMUnitTest){ effect_rows[i].name, check_effect,
                                       .initial_state = &effect_rows[i] };
    for (size_t i = 0; i < COUNT_OF(crowds); i++)
        *next++ = (struct CMUnitTest){ crowds[i].name, check_crowd, .initial_state = &crowds[i] };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
