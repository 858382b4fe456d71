/* policy/screen/value.c: make values, and compare them. */
#include "policy/screen/value.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

struct value *value_new(struct arena *arena, struct value value)
{
    return arena_copy(arena, &value, sizeof(value));
}

struct value *value_of_text(struct arena *arena, const char *text)
{
    return value_new(arena, (struct value){ VALUE_TEXT, .text = text, .size = strlen(text) });
}

struct value *value_of_boolean(struct arena *arena, bool truth)
{
    return value_new(arena, (struct value){ VALUE_BOOLEAN, .number = truth });
}

struct value *value_of_digits(struct arena *arena, bool is_negative, const char *digits,
                              size_t count)
{
    for (; count > 1 && digits[0] == '0'; count--)
        digits++;

    const size_t sign = is_negative && digits[0] != '0';
    char *text = arena_alloc(arena, sign + count + 1);

    text[0] = '-';
    memcpy(text + sign, digits, count);
    return value_new(arena, (struct value){ VALUE_INTEGER, strtod(text, NULL), .text = text,
                                            .size = sign + count });
}

bool value_is_number(const struct value *value)
{
    return value->kind >= VALUE_BOOLEAN && value->kind <= VALUE_FLOAT;
}

static bool is_nan(const struct value *value)
{
    return value->kind == VALUE_FLOAT && isnan(value->number);
}

/* The order of UTF-8's bytes is that of its code points. */
static int order_texts(const struct value *left, const struct value *right)
{
    return memcmp(left->text, right->text, left->size < right->size ? left->size : right->size)
               ?: (left->size > right->size) - (left->size < right->size);
}

/* For two of one sign. */
static int order_digits(const char *left, size_t left_size, const char *right, size_t right_size)
{
    const int order =
        (left_size > right_size) - (left_size < right_size) ?: memcmp(left, right, left_size);

    return left[0] == '-' ? (order < 0) - (order > 0) : order;
}

/* Rounding keeps order, so digits matter only where two numbers round to one large double. */
static int order_numbers(const struct value *left, const struct value *right)
{
    char whole[DBL_MAX_10_EXP + sizeof("-1")];

    if (left->number != right->number)
        return left->number < right->number ? -1 : 1;
    if (fabs(left->number) < 0x1p53 || (left->kind == VALUE_FLOAT && right->kind == VALUE_FLOAT))
        return 0;
    if (left->kind == VALUE_FLOAT)
        return -order_numbers(right, left);
    if (right->kind == VALUE_INTEGER)
        return order_digits(left->text, left->size, right->text, right->size);
    if (isinf(right->number))
        return right->number > 0 ? -1 : 1;

    const int size = snprintf(whole, sizeof(whole), "%.0f", right->number);
    return order_digits(left->text, left->size, whole, (size_t)size);
}

static int family_of(const struct value *value)
{
    if (is_nan(value))
        return -1;
    return value_is_number(value) ? VALUE_INTEGER : (int)value->kind;
}

/* A total order of all that is not a list or map. */
static int order_scalars(const struct value *left, const struct value *right)
{
    const int family = family_of(left);

    if (family != family_of(right))
        return family - family_of(right);
    if (family == VALUE_INTEGER)
        return order_numbers(left, right);
    return family == VALUE_TEXT || family == VALUE_DATE ? order_texts(left, right) : 0;
}

static int order_entries(const void *left, const void *right)
{
    return order_scalars(((const struct value_entry *)left)->key,
                         ((const struct value_entry *)right)->key);
}

struct value *value_index(struct arena *arena, struct value *map)
{
    map->sorted = arena_copy(arena, map->entries, map->count * sizeof(*map->entries));
    qsort(map->sorted, map->count, sizeof(*map->sorted), order_entries);
    for (size_t i = 1; i < map->count; i++)
        if (order_entries(&map->sorted[i - 1], &map->sorted[i]) == 0)
            return map->sorted[i].key;
    return NULL;
}

struct value *value_find(const struct value *map, const struct value *key)
{
    const struct value_entry wanted = { .key = (struct value *)key };
    const struct value_entry *found =
        bsearch(&wanted, map->sorted, map->count, sizeof(wanted), order_entries);

    return found && !is_nan(key) ? found->value : NULL;
}

bool value_equals(const struct value *left, const struct value *right)
{
    if (left->kind < VALUE_LIST && right->kind < VALUE_LIST)
        return !is_nan(left) && order_scalars(left, right) == 0;
    if (left->kind != right->kind || left->count != right->count)
        return false;
    for (size_t i = 0; i < left->count; i++) {
        const struct value_entry *entry = &left->entries[i];
        const struct value *other =
            entry->key ? value_find(right, entry->key) : right->entries[i].value;

        if (!other || !value_equals(entry->value, other))
            return false;
    }
    return true;
}

enum value_answer value_compare(const struct value *left, const struct value *right,
                                unsigned wanted)
{
    if (!(value_is_number(left) && value_is_number(right)) &&
        !(left->kind == VALUE_TEXT && right->kind == VALUE_TEXT))
        return VALUE_WRONG_TYPES;
    if (is_nan(left) || is_nan(right))
        return VALUE_NO;

    const int order = order_scalars(left, right);
    const enum value_order found = order < 0 ? VALUE_BELOW : order > 0 ? VALUE_ABOVE : VALUE_SAME;
    return found & wanted ? VALUE_YES : VALUE_NO;
}

enum value_answer value_holds(const struct value *whole, const struct value *part)
{
    if (whole->kind == VALUE_TEXT && part->kind == VALUE_TEXT)
        return memmem(whole->text, whole->size, part->text, part->size) ? VALUE_YES : VALUE_NO;
    if (whole->kind == VALUE_MAP && part->kind < VALUE_LIST)
        return value_find(whole, part) ? VALUE_YES : VALUE_NO;
    if (whole->kind != VALUE_LIST)
        return VALUE_WRONG_TYPES;
    for (size_t i = 0; i < whole->count; i++)
        if (value_equals(whole->entries[i].value, part))
            return VALUE_YES;
    return VALUE_NO;
}

const char *value_kind_name(const struct value *value)
{
    static const char *const names[] = {
        [VALUE_NULL] = "null",      [VALUE_BOOLEAN] = "a boolean", [VALUE_INTEGER] = "a number",
        [VALUE_FLOAT] = "a number", [VALUE_TEXT] = "text",         [VALUE_DATE] = "a date",
        [VALUE_LIST] = "a list",    [VALUE_MAP] = "a map",
    };

    return names[value->kind];
}
