/* policy/pattern_token.c: read a pattern one token at a time. */
#include "policy/pattern_token.h"

#include <ctype.h>
#include <stddef.h>

static const struct byte_set any_character = { { ~0ULL, ~0ULL, 0, ~0ULL } };

/* This and the next two return the problem, or NULL. */
static const char *read_member(const char **at, unsigned char *out)
{
    if (**at == '[' && (*at)[1] == ':')
        return "classes such as [:alpha:] are not supported; write a range such as [a-z]";
    if (**at == '\\')
        (*at)++;
    if (**at == '\0' || **at == '/')
        return "'[' has no ']' in its component; close it, or write \\[ for the character";
    *out = (unsigned char)*(*at)++;
    return isascii(*out) ? NULL : "[...] holds only ASCII characters; list others as {a,b}";
}

static const char *read_range(const char **at, struct byte_set *set)
{
    unsigned char low = 0;
    const char *problem = read_member(at, &low);
    unsigned char high = low;

    if (!problem && **at == '-' && (*at)[1] != ']') {
        (*at)++;
        problem = read_member(at, &high);
    }
    if (!problem && high < low)
        return "a range in [...] runs backwards; put its lower end first";
    for (unsigned byte = low; byte <= high; byte++)
        byte_set_add(set, byte);
    return problem;
}

/* As in a shell, a ']' that comes first is a member. */
static const char *read_set(const char **at, struct byte_set *set)
{
    const bool is_negated = **at == '!' || **at == '^';

    *set = (struct byte_set){ 0 };
    *at += is_negated;
    do {
        const char *problem = read_range(at, set);

        if (problem)
            return problem;
    } while (**at != ']');
    (*at)++;
    for (size_t i = 0; is_negated && i < BYTE_SET_WORDS; i++)
        set->words[i] ^= any_character.words[i];
    return NULL;
}

static enum pattern_token_kind read_escaped(const char **at, struct pattern_token *out)
{
    if (**at == '\0' || **at == '/') {
        out->problem = "a component ends in '\\'; write \\\\ for the character";
        return PATTERN_BROKEN;
    }
    out->byte = (unsigned char)*(*at)++;
    return PATTERN_BYTE;
}

static enum pattern_token_kind read_token(const char **at, struct pattern_token *out)
{
    out->byte = (unsigned char)*(*at)++;
    switch (out->byte) {
    case '/':
        return PATTERN_SLASH;
    case '{':
        return PATTERN_OPEN;
    case ',':
        return PATTERN_COMMA;
    case '}':
        return PATTERN_CLOSE;
    case '\\':
        return read_escaped(at, out);
    case '?':
        out->set = any_character;
        return PATTERN_SET;
    case '[':
        out->problem = read_set(at, &out->set);
        return out->problem ? PATTERN_BROKEN : PATTERN_SET;
    case '*':
        if (**at != '*')
            return PATTERN_STAR;
        (*at)++;
        return PATTERN_TWO_STARS;
    default:
        return PATTERN_BYTE;
    }
}

enum pattern_token_kind pattern_token_read(const char **at, struct pattern_token *out)
{
    out->kind = **at ? read_token(at, out) : PATTERN_END;
    return out->kind;
}
