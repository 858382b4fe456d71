/* policy/screen/value_yaml.c: give a document's text the types of YAML 1.1, as PyYAML does. */
#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "policy/load/document.h"
#include "policy/origin.h"
#include "policy/screen/regex.h"
#include "policy/screen/value.h"

#define SIXTIETHS "(:[0-5]?\\d)+"
#define EXPONENT "([eE][-+]\\d+)?"

enum type { YES, NO, DECIMAL, BINARY, OCTAL, HEX, BASE_60, FLOAT, INFINITE, NO_NUMBER, DATE, TEXT };

static const char *const spellings[TEXT] = {
    [YES] = "true|True|TRUE|yes|Yes|YES|on|On|ON",
    [NO] = "false|False|FALSE|no|No|NO|off|Off|OFF",
    [DECIMAL] = "[-+]?(0|[1-9][\\d_]*)",
    [BINARY] = "[-+]?0b[01_]+",
    [OCTAL] = "[-+]?0[0-7_]+",
    [HEX] = "[-+]?0x[\\da-fA-F_]+",
    [BASE_60] = "[-+]?[1-9][\\d_]*" SIXTIETHS,
    [FLOAT] =
        "[-+]?\\d[\\d_]*(\\.[\\d_]*" EXPONENT "|" SIXTIETHS "\\.[\\d_]*)|\\.\\d[\\d_]*" EXPONENT,
    [INFINITE] = "[-+]?\\.(inf|Inf|INF)",
    [NO_NUMBER] = "\\.(nan|NaN|NAN)",
    [DATE] = "\\d{4}-\\d\\d-\\d\\d|\\d{4}(-\\d\\d?){2}([Tt]|[ \t]+)\\d\\d?(:\\d\\d){2}(\\.\\d*)?"
             "([ \t]*(Z|[-+]\\d\\d?(:\\d\\d)?))?",
};

static int find_type(struct arena *arena, struct value_yaml *yaml, const char *text, enum type *out,
                     struct error *err)
{
    for (*out = 0; *out < TEXT; ++*out) {
        const struct regex **regex = &yaml->types[*out];
        bool is_found = false;

        if ((!*regex && regex_compile(arena, arena_printf(arena, "(?a)\\A(%s)\\Z", spellings[*out]),
                                      regex, err) < 0) ||
            regex_search(*regex, text, strlen(text), NULL, &is_found, err) < 0)
            return error_result(err);
        if (is_found)
            break;
    }
    return 0;
}

static char *strip(struct arena *arena, const char *text)
{
    char *bare = arena_strdup(arena, text), *to = bare;

    for (text += *text == '-' || *text == '+'; *text; text++)
        if (*text != '_')
            *to++ = *text;
    *to = '\0';
    return bare;
}

/* Returns false if the total no longer fits. */
static bool shift_in(unsigned __int128 *total, unsigned base, unsigned long digit)
{
    if (*total > (~(unsigned __int128)0 - digit) / base)
        return false;
    *total = *total * base + digit;
    return true;
}

/* For an integer that is not decimal. NULL if it is too large. */
static struct value *convert(struct arena *arena, bool is_negative, const char *at, enum type type)
{
    const unsigned base = type == BINARY ? 2 : type == OCTAL ? 8 : type == HEX ? 16 : 10;
    char digits[40], *first = digits + sizeof(digits);
    unsigned __int128 total = 0;

    for (at += type == BINARY || type == HEX ? 2 : 0; *at && *at != ':'; at++)
        if (!shift_in(&total, base, strtoul((char[]){ *at, '\0' }, NULL, (int)base)))
            return NULL;
    for (char *next = NULL; *at; at = next)
        if (!shift_in(&total, 60, strtoul(at + 1, &next, 10)))
            return NULL;
    do
        *--first = (char)('0' + total % 10);
    while (total /= 10);
    return value_of_digits(arena, is_negative, first, (size_t)(digits + sizeof(digits) - first));
}

/* Parts in base 60 are added from the last, so that they round as in PyYAML. */
static double read_float(char *text)
{
    double total = 0, scale = 1;

    for (char *colon; (colon = strrchr(text, ':')); *colon = '\0') {
        total += strtod(colon + 1, NULL) * scale;
        scale *= 60;
    }
    return total + strtod(text, NULL) * scale;
}

static struct value *make_number(struct arena *arena, const char *text, enum type type)
{
    const bool is_negative = text[0] == '-';
    char *bare = strip(arena, text);

    if (type == DECIMAL)
        return value_of_digits(arena, is_negative, bare, strlen(bare));
    if (type < FLOAT)
        return convert(arena, is_negative, bare, type);

    const double size = type == FLOAT ? read_float(bare) : type == INFINITE ? INFINITY : NAN;
    return value_new(arena, (struct value){ VALUE_FLOAT, .number = is_negative ? -size : size });
}

static int read_scalar(struct arena *arena, struct value_yaml *yaml,
                       const struct document_node *node, struct value **out, struct error *err)
{
    enum type type = TEXT;

    if (node->is_plain && find_type(arena, yaml, node->text, &type, err) < 0)
        return origin_blame(&node->origin, err);
    if (type == YES || type == NO) {
        *out = value_of_boolean(arena, type == YES);
    } else if (type == TEXT || type == DATE) {
        *out = value_of_text(arena, node->text);
        (*out)->kind = type == DATE ? VALUE_DATE : VALUE_TEXT;
        yaml->date = type == DATE ? node : yaml->date;
    } else {
        *out = make_number(arena, node->text, type);
    }
    return *out
               ? 0
               : origin_fail(&node->origin, err,
                             "YAML reads '%.80s' as a number, and it passes the limit of 128 bits; "
                             "write it in decimal, or put it in quotes",
                             node->text);
}

int value_from_yaml(struct arena *arena, struct value_yaml *yaml, const struct document_node *node,
                    struct value **out, struct error *err)
{
    static const enum value_kind kinds[] = {
        [DOCUMENT_NULL] = VALUE_NULL, [DOCUMENT_LIST] = VALUE_LIST, [DOCUMENT_MAP] = VALUE_MAP
    };

    _Static_assert(COUNT_OF(yaml->types) == TEXT, "each type has a pattern");
    yaml->count++;
    if (node->kind == DOCUMENT_TEXT)
        return read_scalar(arena, yaml, node, out, err);

    struct value *whole = value_new(arena, (struct value){ .kind = kinds[node->kind] });

    for (size_t i = 0; i < node->count; i++) {
        const struct document_entry *from = &node->entries[i];
        struct value_entry entry = { 0 };

        if ((from->key && value_from_yaml(arena, yaml, from->key, &entry.key, err) < 0) ||
            value_from_yaml(arena, yaml, from->value, &entry.value, err) < 0)
            return error_result(err);
        ARENA_APPEND(arena, whole->entries, whole->count, entry);
    }
    if (whole->kind == VALUE_MAP && value_index(arena, whole))
        return origin_fail(&node->origin, err,
                           "two keys of this map are equal, as 1 and true are; remove one, or put "
                           "it in quotes");
    *out = whole;
    return 0;
}
