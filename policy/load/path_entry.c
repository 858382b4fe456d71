/* policy/load/path_entry.c: turn a path as written into a checked pattern. */
#include "policy/load/path_entry.h"

#include <errno.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/load/spelling.h"
#include "policy/pattern.h"

#define ANY_DEPTH "/**"

static bool has_wildcard(const char *pattern)
{
    for (const char *at = pattern; *at; at += at[0] == '\\' && at[1] ? 2 : 1)
        if (strchr("*?[{", *at))
            return true;
    return false;
}

/* The slash before the last component of the text from `start` to `end`; NULL if there is none. */
static char *last_component(char *start, const char *end)
{
    return memrchr(start, '/', (size_t)(end - start));
}

static int normalise(struct arena *arena, const char *absolute, const char **out, struct error *err)
{
    char *rest = arena_strdup(arena, absolute);
    char *start = arena_alloc(arena, strlen(absolute) + 2), *end = start;
    bool after_any_depth = false;

    for (const char *name; (name = strsep(&rest, "/"));) {
        if (name[0] == '\0' || strcmp(name, ".") == 0 ||
            (after_any_depth && strcmp(name, "**") == 0))
            continue;
        if (strcmp(name, "..") == 0) {
            end = last_component(start, end);
            if (!end || has_wildcard(end))
                return error_set(err, EINVAL,
                                 "'..' must follow a plain directory name, not a wildcard or the "
                                 "root; write the path without it");
            *end = '\0';
        } else {
            end = stpcpy(stpcpy(end, "/"), name);
        }
        after_any_depth = end - start >= 3 && strcmp(end - 3, ANY_DEPTH) == 0;
    }
    if (after_any_depth)
        end[-3] = '\0';
    *out = start[0] ? start : "/";
    return 0;
}

static const char *make_absolute(const struct expander *expander, const char *pattern)
{
    if (pattern[0] == '/')
        return pattern;
    if (text_starts_with(pattern, "**/") || strcmp(pattern, "**") == 0)
        return path_join(expander->arena, "/", pattern);
    return path_join(expander->arena, pattern_escape(expander->arena, expander->workspace),
                     pattern);
}

static bool is_bare_name(const char *text)
{
    return !strchr(text, '/') && !expand_has_variable(text) && strcmp(text, ".") != 0 &&
           strcmp(text, "..") != 0 && strcmp(text, "**") != 0;
}

/* Checking and compiling take time for each spelling, so a short rule can cost as much as many. */
static int charge_braces(struct expander *expander, const char *pattern, struct error *err)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const char **spellings = NULL;
    const unsigned count = strchr(pattern, '{') ? pattern_expand(&scratch, pattern, &spellings) : 0;
    size_t size = 0;

    for (unsigned i = 0; i < count; i++)
        size += strlen(spellings[i]);
    return expand_charge(expander, size, err);
}

int path_entry_parse(struct expander *expander, const char *text, enum path_entry_form form,
                     struct policy_path *out, struct error *err)
{
    const bool is_bare = form == PATH_ENTRY_PROGRAM && is_bare_name(text);
    const char *pattern = NULL;

    if (spelling_check_path(text, err) < 0 || (is_bare && spelling_check_program(text, err) < 0) ||
        expand_text(expander, text, EXPAND_PATTERN, &pattern, err) < 0)
        return error_result(err);
    if (form == PATH_ENTRY_LITERAL && has_wildcard(pattern))
        return error_set(err, EINVAL,
                         "'%.200s' has a wildcard, and this key takes none; list each path by "
                         "name, with a backslash before a * ? [ or { that is part of it",
                         text);
    if ((!is_bare &&
         normalise(expander->arena, make_absolute(expander, pattern), &pattern, err) < 0) ||
        pattern_check(pattern, err) < 0 || charge_braces(expander, pattern, err) < 0)
        return error_within(err, "'%.200s'", text);
    *out = (struct policy_path){ .written = text, .pattern = pattern, .is_bare = is_bare };
    return 0;
}

int path_entry_from_literal(struct arena *arena, const char *directory, const char *text,
                            struct policy_path *out, struct error *err)
{
    const char *pattern = pattern_escape(arena, path_join(arena, directory, text));

    if (text[0] == '\0')
        return error_set(err, EINVAL, "the path is empty; write . for the current directory");
    if (normalise(arena, pattern, &pattern, err) < 0 || pattern_check(pattern, err) < 0)
        return error_within(err, "'%.200s'", text);
    *out = (struct policy_path){ .written = text, .pattern = pattern };
    return 0;
}
