/* policy/load/schema_value.c: check a value's type, and say what YAML made of it when it is
 * wrong. */
#include <string.h>

#include "base/scope.h"
#include "policy/load/schema.h"
#include "policy/load/suggest.h"
#include "policy/origin.h"

static bool is_tilde(const struct document_node *node)
{
    return node->kind == DOCUMENT_NULL && strcmp(node->text, "~") == 0;
}

int schema_each(const struct schema_field *field, schema_reader *read, struct error *err)
{
    const struct document_node *list = field->value;

    if (list->kind == DOCUMENT_NULL && !is_tilde(list))
        return 0;
    if (list->kind != DOCUMENT_LIST)
        return read(field, err);
    for (size_t i = 0; i < list->count; i++) {
        struct schema_field entry = *field;

        entry.value = list->entries[i].value;
        /* A list with no anchor is more likely an unquoted [a-z] or [::1]. */
        const bool is_spliced = entry.value->kind == DOCUMENT_LIST && entry.value->is_anchored;
        if ((is_spliced ? schema_each(&entry, read, err) : read(&entry, err)) < 0)
            return error_result(err);
    }
    return 0;
}

int schema_expect_text(const struct schema_field *field, struct error *err)
{
    const struct document_node *node = field->value;

    if (node->kind == DOCUMENT_TEXT)
        return 0;
    if (is_tilde(node))
        return origin_fail(&node->origin, err,
                           "a bare ~ is YAML's null; for the home directory write \"~\", with the "
                           "quotes");
    if (node->kind == DOCUMENT_NULL)
        return origin_fail(&node->origin, err,
                           "%.200s has an empty value here; fill it in, or remove it", field->name);
    return origin_fail(&node->origin, err,
                       "%.200s needs a single value here, not a %s; if it is text that holds %s, "
                       "put it in quotes",
                       field->name, node->kind == DOCUMENT_LIST ? "list" : "map",
                       node->kind == DOCUMENT_LIST ? "brackets" : "braces or a colon");
}

int schema_expect_entry(const struct schema_field *field, struct error *err)
{
    const struct document_node *node = field->value;
    const struct document_entry *pair = node->entries;

    if (node->kind == DOCUMENT_MAP && node->count == 1 && pair->value->kind == DOCUMENT_TEXT)
        return origin_fail(&node->origin, err,
                           "%s lists text, and YAML reads '%.200s: %.200s' as a map; if it is one "
                           "entry, drop the space: \"%.200s:%.200s\"",
                           field->name, pair->key->text, pair->value->text, pair->key->text,
                           pair->value->text);
    if (schema_expect_text(field, err) < 0)
        return error_result(err);
    if (node->text[0] == '\0')
        return origin_fail(&node->origin, err, "%s has an empty entry; fill it in, or remove it",
                           field->name);
    if (node->is_joined)
        return origin_fail(&node->origin, err,
                           "YAML joins these lines into the one entry '%.200s'; start each with a "
                           "dash and a space, lined up, or put commas between them in [ ]",
                           node->text);
    if (node->is_plain && node->text[0] == '-')
        return origin_fail(&node->origin, err,
                           "'%.200s' starts with a dash; put a space after a list's dash, or put "
                           "the entry in quotes",
                           node->text);
    return 0;
}

int schema_choose(const struct schema_field *field, const struct policy_words *choices, size_t *out,
                  struct error *err)
{
    const char *text = field->value->text;

    if (schema_expect_text(field, err) < 0)
        return error_result(err);
    for (size_t i = 0; i < choices->count; i++) {
        if (strcmp(text, choices->items[i]) == 0) {
            *out = i;
            return 0;
        }
    }
    return origin_fail(&field->value->origin, err, "%s cannot be '%.80s'; %s", field->name, text,
                       suggest_fix(field->arena, text, choices));
}

int schema_boolean(const struct schema_field *field, bool *out, struct error *err)
{
    static const char *const words[] = { "false", "true", "no", "yes", "off", "on" };

    if (schema_expect_text(field, err) < 0)
        return error_result(err);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(field->value->text, words[i]) == 0) {
            *out = i % 2;
            return 0;
        }
    }
    return origin_fail(&field->value->origin, err, "%s cannot be '%.80s'; use true or false",
                       field->name, field->value->text);
}
