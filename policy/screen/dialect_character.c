/* policy/screen/dialect_character.c: translate a pattern's literals, escapes and sets. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/error.h"
#include "policy/screen/dialect.h"

/* Python's spaces include U+001C to U+001F, and not U+180E. */
#define SPACES                                                                                     \
    "\\x09-\\x0d\\x1c-\\x20\\x85\\xa0\\x{1680}\\x{2000}-\\x{200a}\\x{2028}\\x{2029}\\x{202f}"      \
    "\\x{205f}\\x{3000}"
#define NO_SPACES                                                                                  \
    "\\x00-\\x08\\x0e-\\x1b\\x21-\\x84\\x86-\\x9f\\xa1-\\x{167f}\\x{1681}-\\x{1fff}"               \
    "\\x{200b}-\\x{2027}\\x{202a}-\\x{202e}\\x{2030}-\\x{205e}\\x{2060}-\\x{2fff}"                 \
    "\\x{3001}-\\x{10ffff}"

/* Where case is ignored, Python takes these four for one letter. */
#define EVERY_I "Ii\\x{130}\\x{131}"

enum { MAX_CHARACTER = 0x10ffff, MAX_OCTAL = 0377 };

static bool is_at_class(const char *at)
{
    return at[0] == '\\' && at[1] && strchr("dDsSwW", at[1]);
}

/* Writes \d or its like, as it is written within a set. */
static void translate_class(struct dialect *dialect)
{
    const char letter = dialect->at[1];

    if (!dialect->is_ascii && (letter == 's' || letter == 'S'))
        fputs(letter == 's' ? SPACES : NO_SPACES, dialect->out);
    else
        fprintf(dialect->out, "\\%c", letter);
    dialect->at += 2;
}

static int read_code(struct dialect *dialect, size_t count, int base, int32_t *out,
                     struct error *err)
{
    char digits[9] = "";

    for (size_t i = 0; i < count; i++) {
        if (!isxdigit((unsigned char)*dialect->at))
            return error_set(err, EINVAL, "an escape lacks some of its %zu hex digits", count);
        digits[i] = *dialect->at++;
    }

    const long code = strtol(digits, NULL, base);
    if (code > (base == 8 ? MAX_OCTAL : MAX_CHARACTER))
        return error_set(err, EINVAL, "the escape of %s is past the last character", digits);
    *out = (int32_t)code;
    return 0;
}

static size_t count_octal(const char *at)
{
    const size_t count = strspn(at, "01234567");

    return count < 3 ? count : 3;
}

/* Reads what stands for one character. */
static int read_literal(struct dialect *dialect, int32_t *out, struct error *err)
{
    static const char letters[] = "abfnrtv", meanings[] = "\a\b\f\n\r\t\v";
    const bool is_escaped = *dialect->at == '\\';

    dialect->at += is_escaped;

    const char first = *dialect->at;
    if (first == '\0')
        return error_set(err, EINVAL,
                         "it ends too soon; close each [, and write \\[ or \\\\ for "
                         "those characters");
    if (!is_escaped || !isalnum((unsigned char)first)) {
        const utf8proc_ssize_t length =
            utf8proc_iterate((const utf8proc_uint8_t *)dialect->at, -1, out);

        dialect->at += length > 0 ? length : 0;
        return length > 0 ? 0 : error_set(err, EINVAL, "it is not UTF-8");
    }
    if (count_octal(dialect->at) > 0)
        return read_code(dialect, count_octal(dialect->at), 8, out, err);
    dialect->at++;
    if (strchr("xuU", first))
        return read_code(dialect, first == 'x' ? 2 : first == 'u' ? 4 : 8, 16, out, err);
    if (first == 'N')
        return error_set(err, EINVAL, "\\N{...} is not supported; write the character, or \\uXXXX");
    if (!strchr(letters, first))
        return error_set(err, EINVAL,
                         "\\%c means nothing here in Python; write \\\\ for a backslash", first);
    *out = (unsigned char)meanings[strchr(letters, first) - letters];
    return 0;
}

static bool takes_every_i(const struct dialect *dialect, int32_t low, int32_t high)
{
    return dialect->flags.is_caseless && !dialect->is_ascii &&
           ((low <= 'I' && high >= 'I') || (low <= 'i' && high >= 'i') ||
            (low <= 0x131 && high >= 0x130));
}

/* Every member is written by its number, so that PCRE2 finds no [:class:] in a set. */
static int translate_member(struct dialect *dialect, struct error *err)
{
    const bool is_class = is_at_class(dialect->at);
    int32_t low = 0, high = 0;

    if (is_class)
        translate_class(dialect);
    else if (read_literal(dialect, &low, err) < 0)
        return error_result(err);
    high = low;
    if (dialect->at[0] == '-' && dialect->at[1] != ']') {
        dialect->at++;
        if (is_class || is_at_class(dialect->at))
            return error_set(err, EINVAL, "a range cannot end in \\w or its like; put the - last");
        if (read_literal(dialect, &high, err) < 0)
            return error_result(err);
    }
    if (!is_class)
        fprintf(dialect->out, "\\x{%x}-\\x{%x}%s", (unsigned)low, (unsigned)high,
                takes_every_i(dialect, low, high) ? EVERY_I : "");
    return 0;
}

static int translate_set(struct dialect *dialect, struct error *err)
{
    const bool is_negated = dialect->at[1] == '^';

    fputs(is_negated ? "[^" : "[", dialect->out);
    dialect->at += 1 + is_negated;
    do {
        if (translate_member(dialect, err) < 0)
            return error_result(err);
    } while (*dialect->at != ']');
    fputc(*dialect->at++, dialect->out);
    return 0;
}

/* Translates an escape that stands for no one character. Returns whether there was one. */
static bool translate_special(struct dialect *dialect)
{
    const char *at = dialect->at;

    if (at[0] != '\\' || at[1] == '\0')
        return false;
    if (at[1] >= '1' && at[1] <= '9' && count_octal(at + 1) < 3) {
        const int count = isdigit((unsigned char)at[2]) ? 2 : 1;

        fprintf(dialect->out, "\\g{%.*s}", count, at + 1);
        dialect->at += 1 + count;
    } else if (!dialect->is_ascii && (at[1] == 's' || at[1] == 'S')) {
        fputs(at[1] == 's' ? "[" SPACES "]" : "[^" SPACES "]", dialect->out);
        dialect->at += 2;
    } else if (is_at_class(at) || strchr("AbBzZ", at[1])) {
        /* PCRE2's \Z would match before a last newline too. */
        fprintf(dialect->out, "\\%c", at[1] == 'Z' ? 'z' : at[1]);
        dialect->at += 2;
    }
    return dialect->at != at;
}

int dialect_character(struct dialect *dialect, struct error *err)
{
    int32_t character = 0;

    if (*dialect->at == '[')
        return translate_set(dialect, err);
    if (translate_special(dialect))
        return 0;
    if (read_literal(dialect, &character, err) < 0)
        return error_result(err);
    if (takes_every_i(dialect, character, character))
        fputs("[" EVERY_I "]", dialect->out);
    else
        fprintf(dialect->out, "\\x{%x}", (unsigned)character);
    return 0;
}
