/* policy/screen/dialect.c: translate a pattern's groups, flags and repeats. */
#include "policy/screen/dialect.h"

#include <ctype.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define CALLOUT "(?C)"

static int translate_branches(struct dialect *dialect, unsigned depth, struct error *err);

static void copy(struct dialect *dialect, size_t count)
{
    fwrite(dialect->at, 1, count, dialect->out);
    dialect->at += count;
}

static void skip_comments(struct dialect *dialect)
{
    for (;;) {
        const char *at = dialect->at;

        if (dialect->flags.is_verbose && isspace((unsigned char)*at))
            dialect->at++;
        else if (dialect->flags.is_verbose && *at == '#')
            dialect->at = strchrnul(at, '\n');
        else if (text_starts_with(at, "(?#") && strchr(at, ')'))
            dialect->at = strchr(at, ')') + 1;
        else
            return;
    }
}

/* The length of the repeat that starts here, or 0. */
static size_t measure_repeat(const char *at)
{
    if (*at == '*' || *at == '+' || *at == '?')
        return 1;
    if (*at != '{' || at[1] == '}')
        return 0;

    size_t length = 1 + strspn(at + 1, DIGITS);
    if (at[length] == ',')
        length += 1 + strspn(at + length + 1, DIGITS);
    return at[length] == '}' ? length + 1 : 0;
}

/* Returns whether there was one. */
static bool translate_repeat(struct dialect *dialect)
{
    size_t length = measure_repeat(dialect->at);

    if (length == 0)
        return false;
    if (text_starts_with(dialect->at, "{,")) { /* PCRE2 would take it for plain text */
        copy(dialect, 1);
        fputc('0', dialect->out);
        length--;
    }
    copy(dialect, length + (dialect->at[length] == '?' || dialect->at[length] == '+'));
    return true;
}

/* Starts after "(?", and stops at what follows the letters. Only i, m and s are passed on. */
static int translate_flags(struct dialect *dialect, bool is_global, struct error *err)
{
    bool is_on = true;

    for (; isalpha((unsigned char)*dialect->at) || *dialect->at == '-'; dialect->at++) {
        const char letter = *dialect->at;

        if (letter == '-')
            is_on = false;
        if (letter == 'i')
            dialect->flags.is_caseless = is_on;
        if (strchr("-ims", letter))
            fputc(letter, dialect->out);
        else if (letter == 'x')
            dialect->flags.is_verbose = is_on;
        else if (letter == 'a' && is_global)
            dialect->is_ascii = true;
        else if (letter == 'a' || (letter == 'u' && dialect->is_ascii))
            return error_set(err, EINVAL, "the flag %c can only apply to the whole pattern",
                             letter);
        else if (letter != 'u')
            return error_set(err, EINVAL, "(?%c is no flag; use a, i, m, s, u or x", letter);
    }
    return 0;
}

static bool is_at_global_flags(const char *at)
{
    const size_t count = text_starts_with(at, "(?") ? strspn(at + 2, "aiLmsux") : 0;

    return count > 0 && at[2 + count] == ')';
}

/* The length of "(?P<name>" or its like, or 0. */
static size_t measure_named(const char *at, const char *opening, char closing)
{
    if (!text_starts_with(at, opening))
        return 0;

    size_t length = strlen(opening);
    while (isalnum((unsigned char)at[length]) || at[length] == '_' || at[length] & 0x80)
        length++;
    return at[length] == closing ? length + 1 : 0;
}

static int translate_opening(struct dialect *dialect, struct error *err)
{
    static const char *const plain[] = { "(?=", "(?!", "(?<=", "(?<!", "(?>" };
    const char *at = dialect->at;
    size_t length = at[1] != '?' ? 1 : measure_named(at, "(?P<", '>') ?: measure_named(at, "(?(", ')');

    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (text_starts_with(at, plain[i]))
            length = strlen(plain[i]);
    if (length > 0) {
        copy(dialect, length);
        return 0;
    }
    if (is_at_global_flags(at))
        return error_set(err, EINVAL,
                         "flags such as (?i) go at the very start; for a part, write (?i:...)");
    copy(dialect, 2);
    if (translate_flags(dialect, false, err) < 0)
        return error_result(err);
    if (*dialect->at != ':')
        return error_set(err, EINVAL, "Python has no group that starts '%.4s'", at);
    copy(dialect, 1);
    return 0;
}

static int translate_group(struct dialect *dialect, unsigned depth, struct error *err)
{
    const struct dialect_flags outer = dialect->flags;
    const size_t reference = measure_named(dialect->at, "(?P=", ')');

    if (reference > 0) {
        copy(dialect, reference);
        return 0;
    }
    if (depth == DIALECT_MAX_DEPTH)
        return error_set(err, EINVAL, "groups are nested past the limit of %d", DIALECT_MAX_DEPTH);
    if (translate_opening(dialect, err) < 0 || translate_branches(dialect, depth + 1, err) < 0)
        return error_result(err);
    if (*dialect->at != ')')
        return error_set(err, EINVAL, "a ( is never closed; write \\( for the character");
    copy(dialect, 1);
    dialect->flags = outer;
    return 0;
}

/* Stops at the end, or at a ). */
static int translate_branches(struct dialect *dialect, unsigned depth, struct error *err)
{
    for (skip_comments(dialect); *dialect->at && *dialect->at != ')'; skip_comments(dialect)) {
        const char first = *dialect->at;

        if (measure_repeat(dialect->at) > 0)
            return error_set(err, EINVAL,
                             "a %c has nothing to repeat; write %s\\%c for the character", first,
                             first == '*' ? ".* for any text, or " : "", first);
        if (strchr("|^$.", first))
            copy(dialect, 1);
        else if ((first == '(' ? translate_group(dialect, depth, err)
                               : dialect_character(dialect, err)) < 0)
            return error_result(err);
        skip_comments(dialect);
        /* These are the places that a search can come back to many times. */
        if ((first != '|' && translate_repeat(dialect)) || first == '(')
            fputs(CALLOUT, dialect->out);
    }
    return 0;
}

static int translate_whole(struct dialect *dialect, struct error *err)
{
    for (skip_comments(dialect); is_at_global_flags(dialect->at); skip_comments(dialect)) {
        copy(dialect, 2);
        if (translate_flags(dialect, true, err) < 0)
            return error_result(err);
        copy(dialect, 1);
    }
    fputs(CALLOUT, dialect->out);
    if (translate_branches(dialect, 0, err) < 0)
        return error_result(err);
    return *dialect->at ? error_set(err, EINVAL, "a ) closes nothing; write \\) for the character")
                        : 0;
}

int dialect_translate(struct arena *arena, const char *python, struct dialect_pattern *out,
                      struct error *err)
{
    SCOPED(scope_free) char *text = NULL;
    size_t size = 0;

    if (strlen(python) > DIALECT_MAX_BYTES)
        return error_set(err, EINVAL,
                         "it passes the limit of %d bytes; share it among several rules",
                         DIALECT_MAX_BYTES);

    struct dialect dialect = { python, .out = memory_or_abort(open_memstream(&text, &size)) };
    const int result = translate_whole(&dialect, err);
    const bool is_whole = !ferror(dialect.out);

    memory_or_abort(fclose(dialect.out) == 0 && is_whole ? text : NULL);
    if (result == 0)
        *out = (struct dialect_pattern){ arena_strdup(arena, text), dialect.is_ascii };
    return result;
}
