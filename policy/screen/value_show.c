/* policy/screen/value_show.c: spell a value as Python does, for a pattern to search. */
#include <float.h>
#include <math.h>
#include <string.h>
#include <utf8proc.h>

#include "base/arena.h"
#include "base/scope.h"
#include "policy/screen/value.h"

/* The powers of ten that are written with no exponent. */
enum { LOWEST_PLAIN = -4, HIGHEST_PLAIN = 15 };

/* Writes "d.ddde+dd", with the fewest digits that read back as `number`. */
static void find_shortest(double number, char *text, size_t size)
{
    for (int decimals = 0; decimals < DBL_DECIMAL_DIG; decimals++) {
        snprintf(text, size, "%.*e", decimals, number);

        const double read = strtod(text, NULL);
        char *last = strchr(text, 'e') - 1;

        if (read == number)
            return;
        /* Above a power of two the doubles are further apart, so the next decimal may still do. */
        if (read < number && *last != '9') {
            ++*last;
            if (strtod(text, NULL) == number)
                return;
        }
    }
}

static void print_float(FILE *out, double number)
{
    char text[32];

    if (signbit(number) && !isnan(number))
        fputc('-', out);
    if (!isfinite(number)) {
        fputs(isnan(number) ? "nan" : "inf", out);
        return;
    }
    find_shortest(fabs(number), text, sizeof(text));

    const char *end = strchr(text, 'e');
    const int power = (int)strtol(end + 1, NULL, 10);
    const int decimals = text[1] == '.' ? (int)(end - text) - 2 : 0;

    if (power < LOWEST_PLAIN || power > HIGHEST_PLAIN)
        fputs(text, out);
    else
        fprintf(out, "%.*f", decimals > power ? decimals - power : 1, fabs(number));
}

static bool is_printable(utf8proc_int32_t character)
{
    const char major = utf8proc_category_string(character)[0];

    return character == ' ' || (major != 'C' && major != 'Z');
}

static void print_quoted(FILE *out, const struct value *value)
{
    const char *end = value->text + value->size;
    const bool is_double =
        memchr(value->text, '\'', value->size) && !memchr(value->text, '"', value->size);
    const char quote = is_double ? '"' : '\'';

    fputc(quote, out);
    for (const char *at = value->text; at < end;) {
        utf8proc_int32_t c = 0;
        const utf8proc_ssize_t length =
            utf8proc_iterate((const utf8proc_uint8_t *)at, end - at, &c);

        if (c == quote || c == '\\')
            fprintf(out, "\\%c", c);
        else if (c == '\t' || c == '\n' || c == '\r')
            fputs(c == '\t' ? "\\t" : c == '\n' ? "\\n" : "\\r", out);
        else if (is_printable(c))
            fwrite(at, 1, (size_t)length, out);
        else
            fprintf(out, c <= 0xff ? "\\x%02x" : c <= 0xffff ? "\\u%04x" : "\\U%08x", (unsigned)c);
        at += length;
    }
    fputc(quote, out);
}

static void print_value(FILE *out, const struct value *value)
{
    switch (value->kind) {
    case VALUE_NULL:
        fputs("None", out);
        break;
    case VALUE_BOOLEAN:
        fputs(value->number != 0 ? "True" : "False", out);
        break;
    case VALUE_INTEGER:
    case VALUE_DATE:
        fputs(value->text, out);
        break;
    case VALUE_FLOAT:
        print_float(out, value->number);
        break;
    case VALUE_TEXT:
        print_quoted(out, value);
        break;
    case VALUE_LIST:
    case VALUE_MAP:
        fputc(value->kind == VALUE_LIST ? '[' : '{', out);
        for (size_t i = 0; i < value->count; i++) {
            fputs(i ? ", " : "", out);
            if (value->entries[i].key) {
                print_value(out, value->entries[i].key);
                fputs(": ", out);
            }
            print_value(out, value->entries[i].value);
        }
        fputc(value->kind == VALUE_LIST ? ']' : '}', out);
        break;
    }
}

void value_show(struct arena *arena, struct value *value)
{
    SCOPED(scope_free) char *text = NULL;

    if (value->text)
        return;

    FILE *out = memory_or_abort(open_memstream(&text, &value->size));
    print_value(out, value);
    /* A pattern must never be shown only part of the text. */
    const bool is_whole = !ferror(out);
    value->text = arena_strdup(arena, memory_or_abort(fclose(out) == 0 && is_whole ? text : NULL));
}
