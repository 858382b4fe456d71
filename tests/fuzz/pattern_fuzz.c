/* tests/fuzz/pattern_fuzz.c: take a line as a pattern and the rest as a key.
 *
 * Besides not crashing, the table must agree with fnmatch(3) where the two syntaxes do. */
#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/automaton.h"
#include "policy/pattern.h"

enum {
    MAX_BUILT_BYTES = 24 /* longer patterns would spend the run on building */
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
    if (!holds)
        abort();
}

static bool is_ascii(const char *text)
{
    while (*text && isascii(*text))
        text++;
    return !*text;
}

static bool suits_fnmatch(const char *pattern, const char *key)
{
    return pattern[1] && is_ascii(key) && !strstr(key, "//") && key[strlen(key) - 1] != '/' &&
           !strstr(pattern, "**") && !strstr(pattern, "[.") && !strstr(pattern, "[=");
}

static void check_table(struct arena *arena, const char *pattern, const char *key)
{
    struct rule rule = { RULE_READ_ONLY, pattern, .label = 1 };
    struct automaton automaton;
    const struct rule *culprit;
    struct error err;
    const char **spellings;
    bool matches = false;

    if (automaton_build(arena, &(struct rule_layer){ &rule, .count = 1 }, 1, &automaton, &culprit,
                        &err) < 0) {
        require(err.code == E2BIG && culprit == &rule);
        return;
    }

    const struct table_verdict verdict = table_judge(&automaton.table, key);
    for (unsigned left = pattern_expand(arena, pattern, &spellings); left > 0; left--) {
        if (!suits_fnmatch(spellings[left - 1], key))
            return;
        matches |= fnmatch(spellings[left - 1], key, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
    }
    require(table_allows(&verdict, TABLE_READ) == matches);
}

static void check_parts(struct arena *arena, const char *pattern)
{
    const char **spellings;
    const char *prefix;
    const char *rest;
    const char *again;
    struct error err;

    for (unsigned left = pattern_expand(arena, pattern, &spellings); left > 0; left--)
        require(pattern_check(spellings[left - 1], &err) == 0);
    pattern_split(arena, pattern, &prefix, &rest);
    require(!*rest || pattern_check(rest, &err) == 0);
    pattern_split(arena, pattern_escape(arena, prefix), &again, &rest);
    require(strcmp(again, prefix) == 0 && !*rest);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    char *rest = arena_strndup(&arena, (const char *)data, size);
    const char *pattern = arena_printf(&arena, "/%s", strsep(&rest, "\n"));
    struct error err;

    if (pattern_check(pattern, &err) < 0)
        return 0;
    check_parts(&arena, pattern);
    if (strlen(pattern) <= MAX_BUILT_BYTES)
        check_table(&arena, pattern, arena_printf(&arena, "/%s", rest ?: ""));
    return 0;
}
