/* policy/load/keys_environment.c: the environment section of a policy file. */
#include <string.h>

#include "base/arena.h"
#include "policy/load/keys.h"
#include "policy/load/load.h"
#include "policy/load/spelling.h"
#include "policy/origin.h"

#define LIST(member) offsetof(struct policy, member)
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

enum {
    MAX_NAME_BYTES = 255,
    MAX_VARIABLE_BYTES = 128 * 1024 - 1, /* NAME=VALUE: the most that execve() takes */
};

static const char *fix_for(char stray)
{
    if (stray == '=')
        return "to give a value, write set: {NAME: value}";
    if (stray == '$')
        return "write the name alone, with no $";
    if (stray == ',' || stray == ' ')
        return "give each name an entry of its own: [A, B]";
    return "use letters, digits and _, and in pass and deny the wildcards * and ?";
}

/* The message stops at the stray character, since a secret may follow an "=". */
static int check_name(const struct document_node *name, const char *allowed, struct error *err)
{
    const size_t valid = strspn(name->text, allowed);
    const char stray = name->text[valid];

    if (stray != '=' && spelling_check(name->text, err) < 0)
        return origin_blame(&name->origin, err);
    if (valid > MAX_NAME_BYTES || name->text[0] == '\0')
        return origin_fail(&name->origin, err, "a variable's name takes 1 to %d bytes; change it",
                           MAX_NAME_BYTES);
    if (stray != '\0')
        return origin_fail(&name->origin, err,
                           "a variable's name cannot hold the '%c' in '%.*s'; %s", stray,
                           (int)valid + 1, name->text, fix_for(stray));
    return 0;
}

static int read_pattern(const struct schema_field *entry, struct error *err)
{
    struct policy_words *list = load_list(entry);

    if (entry->value->kind == DOCUMENT_MAP)
        return origin_fail(&entry->value->origin, err, "%s lists names, not values; %s",
                           entry->name, fix_for('='));
    if (schema_expect_entry(entry, err) < 0 || load_count_rule(entry, err) < 0 ||
        check_name(entry->value, NAME_CHARACTERS "*?[]!^", err) < 0)
        return error_result(err);
    ARENA_APPEND(entry->arena, list->items, list->count, entry->value->text);
    return 0;
}

static int read_patterns(const struct schema_field *field, struct error *err)
{
    load_note_if_empty(field);
    return schema_each(field, read_pattern, err);
}

static int read_value(const struct schema_field *field, const char *name, struct error *err)
{
    const struct document_node *node = field->value;
    const char *value = NULL;

    if (node->kind == DOCUMENT_NULL && strcmp(node->text, "~") != 0)
        return origin_fail(&node->origin, err,
                           "%s has no value; write \"\" for an empty one, or list it under pass to "
                           "keep the caller's",
                           field->name);
    if (schema_expect_text(field, err) < 0 || load_count_rule(field, err) < 0)
        return error_result(err);
    if (expand_text(&load_of(field)->expander, node->text, EXPAND_VALUE, &value, err) < 0)
        return origin_blame(&node->origin, err);

    const char *variable = arena_printf(field->arena, "%s=%s", name, value);
    if (strlen(variable) > MAX_VARIABLE_BYTES)
        return origin_fail(&node->origin, err,
                           "%s passes the limit of 128 KiB; put the value in a file", field->name);
    load_add_setting(field, (struct setting){ .slot = SETTING_VARIABLE, .text = variable });
    return 0;
}

static int read_set(const struct schema_field *field, struct error *err)
{
    const struct document_node *map = field->value;

    if (map->kind == DOCUMENT_TEXT || (map->kind == DOCUMENT_LIST && map->count > 0))
        return origin_fail(
            &map->origin, err,
            "%s must be a map; write 'NAME: value' lines, with no dash and no =", field->name);
    for (size_t i = 0; i < map->count; i++) {
        const struct document_node *name = map->entries[i].key;
        struct schema_field variable = *field;

        if (check_name(name, NAME_CHARACTERS, err) < 0)
            return error_result(err);
        if (strcmp(name->text, "PICKET_SANDBOX") == 0 || strcmp(name->text, "PICKET_DENIALS") == 0)
            return origin_fail(&name->origin, err, "Picket sets %s itself; remove it", name->text);
        variable.name = arena_printf(field->arena, "%s.%s", field->name, name->text);
        variable.value = map->entries[i].value;
        if (read_value(&variable, name->text, err) < 0)
            return error_result(err);
    }
    return 0;
}

const struct schema_key keys_of_environment[] = {
    { "pass", read_patterns, LIST(env_pass), .mistaken = "allow keep inherit passthrough" },
    { "deny", read_patterns, LIST(env_deny), .mistaken = "denied block blocked unset drop" },
    { "set", read_set, .mistaken = "vars values" },
    { 0 },
};
