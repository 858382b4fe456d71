/* policy/pattern.c: check, escape, split and spell out patterns. */
#include "policy/pattern.h"

#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/pattern_token.h"

enum {
    MAX_BYTES = 8192, /* the longest path, with every byte escaped */
    MAX_NESTING = 16,
    MAX_SPELLINGS = 256,
    MAX_SPELLED_BYTES = 32 * 1024,
};

/* The patterns with no braces that one pattern stands for. */
struct spellings {
    struct arena *arena;
    const char **items;
    size_t count, bytes;
    char text[MAX_BYTES + 1];
};

/* A choice of alternatives that is still to be spelled. */
struct branch {
    const char *at;
    size_t length; /* of the text before it */
    unsigned depth;
};

/* From within braces, the text after the '}' that closes them; with `or_comma`, after their next
 * ',' if that comes first. */
static const char *skip_within_braces(const char *at, bool or_comma)
{
    struct pattern_token token;
    unsigned depth = 0;

    while (pattern_token_read(&at, &token) != PATTERN_END) {
        if (depth == 0 &&
            (token.kind == PATTERN_CLOSE || (or_comma && token.kind == PATTERN_COMMA)))
            break;
        depth += token.kind == PATTERN_OPEN;
        depth -= token.kind == PATTERN_CLOSE;
    }
    return at;
}

/* Takes the first alternative of all braces from `branch` on, and stacks the second ones. */
static size_t spell_branch(char *text, struct branch branch, struct branch *stack, size_t *height)
{
    struct pattern_token token;
    bool starts_alternative = branch.depth > 0;

    while (*branch.at) {
        const char *start = branch.at;
        const char *next = starts_alternative ? skip_within_braces(start, true) : NULL;

        if (next && next[-1] == ',')
            stack[(*height)++] = (struct branch){ next, branch.length, branch.depth };
        starts_alternative = pattern_token_read(&branch.at, &token) == PATTERN_OPEN;
        if (starts_alternative) {
            branch.depth++;
        } else if (branch.depth && (token.kind == PATTERN_COMMA || token.kind == PATTERN_CLOSE)) {
            branch.at = skip_within_braces(start, false);
            branch.depth--;
        } else {
            memcpy(text + branch.length, start, (size_t)(branch.at - start));
            branch.length += (size_t)(branch.at - start);
        }
    }
    return branch.length;
}

/* False past a limit. The pattern must have passed check_braces(), which bounds the stack. */
static bool spell(struct spellings *out, const char *pattern)
{
    struct branch stack[MAX_SPELLINGS];
    size_t height = 0;

    stack[height++] = (struct branch){ .at = pattern };
    while (height > 0) {
        const struct branch branch = stack[--height];
        const size_t length = spell_branch(out->text, branch, stack, &height);

        out->bytes += length;
        if (out->count == MAX_SPELLINGS || out->bytes > MAX_SPELLED_BYTES)
            return false;
        ARENA_APPEND(out->arena, out->items, out->count,
                     arena_strndup(out->arena, out->text, length));
    }
    return true;
}

static int refuse_spellings(struct error *err)
{
    return error_set(err, EINVAL,
                     "the braces stand for more than %d patterns or %d bytes; use a wildcard, or "
                     "several rules",
                     MAX_SPELLINGS, MAX_SPELLED_BYTES);
}

struct braces {
    unsigned depth, count;
    bool has_comma[MAX_NESTING + 1];
};

static int check_brace_token(struct braces *braces, enum pattern_token_kind kind, struct error *err)
{
    if (kind == PATTERN_COMMA)
        braces->has_comma[braces->depth] = true;
    if (kind == PATTERN_OPEN) {
        if (braces->depth == MAX_NESTING)
            return error_set(err, EINVAL, "braces nest more than %d deep; use several rules",
                             MAX_NESTING);
        braces->has_comma[++braces->depth] = false;
        return ++braces->count < MAX_SPELLINGS ? 0 : refuse_spellings(err);
    }
    if (kind == PATTERN_CLOSE && braces->depth == 0)
        return error_set(err, EINVAL, "'}' has no '{'; write \\} for the character");
    if (kind == PATTERN_CLOSE && !braces->has_comma[braces->depth--])
        return error_set(err, EINVAL,
                         "braces hold no ','; write {a,b} for a choice, or \\{ and \\} for the "
                         "characters");
    if (braces->depth > 0 && (kind == PATTERN_SLASH || kind == PATTERN_END))
        return error_set(err, EINVAL,
                         "'{' has no '}' in its component; braces cannot hold '/', so write a rule "
                         "for each path, or \\{ for the character");
    return 0;
}

static int check_braces(const char *at, struct error *err)
{
    struct braces braces = { 0 };
    struct pattern_token token;

    do {
        if (pattern_token_read(&at, &token) == PATTERN_BROKEN)
            return error_set(err, EINVAL, "%s", token.problem);
        if (check_brace_token(&braces, token.kind, err) < 0)
            return error_result(err);
    } while (token.kind != PATTERN_END);
    return 0;
}

/* What the tokens of one component add up to. */
struct component {
    unsigned tokens, dots, double_stars;
    bool is_last;
};

static struct component read_component(const char **at)
{
    struct component component = { 0 };
    struct pattern_token token;

    while (pattern_token_read(at, &token) != PATTERN_END && token.kind != PATTERN_SLASH) {
        component.tokens++;
        component.dots += token.kind == PATTERN_BYTE && token.byte == '.';
        component.double_stars += token.kind == PATTERN_TWO_STARS;
    }
    component.is_last = token.kind == PATTERN_END;
    return component;
}

/* `written` is the same component before its braces were spelled out. Two stars beside other text
 * are refused because tools disagree on whether they cross a '/'. */
static const char *component_problem(struct component spelled, struct component written)
{
    if (spelled.tokens == 0)
        return "a component is empty; remove the extra '/' or the empty choice";
    if (spelled.tokens == spelled.dots && spelled.dots <= 2)
        return "a component is '.' or '..'; write the path without it";
    if (spelled.double_stars > 0 && written.tokens > 1)
        return "'**' must be a whole component; write '*' for part of a name, as in **/*.pem";
    if (spelled.double_stars > 0 && spelled.is_last)
        return "'**' cannot come last; remove it, since a rule covers all that is beneath it";
    return NULL;
}

static int check_components(const char *spelled, const char *written, struct error *err)
{
    struct component component;

    if (*written == '/') {
        spelled++;
        written++;
    }
    do {
        component = read_component(&spelled);

        const char *problem = component_problem(component, read_component(&written));
        if (problem)
            return error_set(err, EINVAL, "%s", problem);
    } while (!component.is_last);
    return 0;
}

static int check_spellings(const char *pattern, struct error *err)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    struct spellings spellings = { .arena = &scratch };

    if (!spell(&spellings, pattern))
        return refuse_spellings(err);
    for (size_t i = 0; i < spellings.count; i++)
        if (check_components(spellings.items[i], pattern, err) < 0)
            return error_result(err);
    return 0;
}

int pattern_check(const char *pattern, struct error *err)
{
    if (*pattern == '\0')
        return error_set(err, EINVAL, "the pattern is empty; write a path");
    if (strnlen(pattern, MAX_BYTES + 1) > MAX_BYTES)
        return error_set(err, EINVAL, "the pattern is longer than %d bytes; name a parent instead",
                         MAX_BYTES);
    if (strcmp(pattern, "/") == 0)
        return 0;
    if (check_braces(pattern, err) < 0)
        return error_result(err);
    return strchr(pattern, '{') ? check_spellings(pattern, err)
                                : check_components(pattern, pattern, err);
}

char *pattern_escape(struct arena *arena, const char *literal)
{
    char *pattern = arena_alloc(arena, 2 * strlen(literal) + 1);

    for (char *end = pattern; *literal; literal++) {
        if (strchr("*?[]{,}\\", *literal))
            *end++ = '\\';
        *end++ = *literal;
    }
    return pattern;
}

void pattern_split(struct arena *arena, const char *pattern, const char **out_prefix,
                   const char **out_rest)
{
    char *prefix = arena_alloc(arena, strlen(pattern) + 1);
    size_t length = 0;
    size_t whole = 0; /* the length up to the last slash */
    const char *rest = pattern;
    struct pattern_token token;

    while (pattern_token_read(&pattern, &token) == PATTERN_BYTE || token.kind == PATTERN_COMMA ||
           token.kind == PATTERN_SLASH) {
        if (token.kind == PATTERN_SLASH) {
            whole = length;
            rest = pattern;
        }
        prefix[length++] = (char)token.byte;
    }
    if (token.kind != PATTERN_END)
        prefix[whole] = '\0';
    *out_prefix = *prefix ? prefix : "/";
    *out_rest = token.kind == PATTERN_END ? "" : arena_strdup(arena, rest);
}

unsigned pattern_expand(struct arena *arena, const char *pattern, const char ***out_patterns)
{
    if (!strchr(pattern, '{')) {
        const char *only = arena_strdup(arena, pattern);

        *out_patterns = arena_copy(arena, &only, sizeof(only));
        return 1;
    }

    struct spellings spellings = { .arena = arena };

    spell(&spellings, pattern);
    *out_patterns = spellings.items;
    return (unsigned)spellings.count;
}
