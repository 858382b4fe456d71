/* policy/load/keys_toolkit_rules.c: the `rules` of an Agent Governance Toolkit file. */
#include <string.h>

#include "base/arena.h"
#include "policy/load/keys.h"
#include "policy/load/keys_toolkit.h"
#include "policy/load/load.h"
#include "policy/origin.h"
#include "policy/screen/regex.h"

/* Of all the rules together, since aliases and repeats make much of little text. */
enum { MAX_VALUES = 100000, MAX_PATTERN_MIB = 16 };

/* The one that is being read. */
static struct screen_rule *rule_of(const struct schema_field *field)
{
    struct screen_file *file = toolkit_file(field);

    return &file->rules[file->rule_count - 1];
}

static const struct document_node *find_member(const struct document_node *map, const char *key)
{
    for (size_t i = 0; map->kind == DOCUMENT_MAP && i < map->count; i++)
        if (strcmp(map->entries[i].key->text, key) == 0)
            return map->entries[i].value;
    return NULL;
}

/* Reads a map that needs the first three keys of its table. */
static int read_complete(const struct schema_field *field, const char *what,
                         const struct schema_key *keys, struct error *err)
{
    if (toolkit_read_map(field, keys, err) < 0)
        return error_result(err);
    for (size_t i = 0; i < 3; i++)
        if (!find_member(field->value, keys[i].name))
            return origin_fail(&field->value->origin, err,
                               "this %s has no %s; each needs %s, %s and %s", what, keys[i].name,
                               keys[0].name, keys[1].name, keys[2].name);
    return 0;
}

static int read_field(const struct schema_field *field, struct error *err)
{
    rule_of(field)->field = value_of_text(field->arena, field->value->text);
    return schema_expect_text(field, err);
}

static int read_operator(const struct schema_field *field, struct error *err)
{
    const struct policy_words names = { (const char **)screen_operator_names, SCREEN_OPERATORS };
    size_t index = 0;

    if (schema_choose(field, &names, &index, err) < 0)
        return error_result(err);
    rule_of(field)->test = (enum screen_operator)index;
    return 0;
}

static int read_value(const struct schema_field *field, struct error *err)
{
    struct value_yaml *yaml = &load_of(field)->policy.screen->yaml;
    struct schema_field date = *field;

    if (value_from_yaml(field->arena, yaml, field->value, &rule_of(field)->value, err) < 0)
        return error_result(err);
    if (yaml->count > MAX_VALUES)
        return origin_fail(&field->value->origin, err,
                           "the rules pass the limit of %d values; use shorter lists", MAX_VALUES);
    date.value = yaml->date;
    yaml->date = NULL;
    if (date.value)
        load_add_note(
            &date, true,
            "YAML reads this as a date, which equals nothing in a context; put it in quotes");
    return 0;
}

const struct schema_key keys_of_condition[] = {
    { "field", read_field, .mistaken = "key" },
    { "operator", read_operator, .mistaken = "op" },
    { "value", read_value, .mistaken = "values pattern" },
    { 0 },
};

static int compile_pattern(const struct schema_field *field, struct screen_rule *rule,
                           struct error *err)
{
    struct screen *screen = load_of(field)->policy.screen;

    value_show(field->arena, rule->value);
    if (regex_compile(field->arena, rule->value->text, &rule->regex, err) < 0) {
        error_prefix(err, "invalid regular expression");
        return origin_blame(&field->value->origin, err);
    }
    screen->pattern_bytes += regex_size(rule->regex) + rule->value->size;
    if (screen->pattern_bytes <= (size_t)MAX_PATTERN_MIB << 20)
        return 0;
    return origin_fail(&field->value->origin, err,
                       "the rules' patterns pass the limit of %d MiB once compiled; use fewer, or "
                       "smaller counts in { }",
                       MAX_PATTERN_MIB);
}

/* A value that the toolkit takes, but that its author cannot have meant. */
static const char *find_doubt(struct arena *arena, const struct screen_rule *rule)
{
    const struct value *value = rule->value;
    const bool is_order = rule->test >= SCREEN_GT && rule->test <= SCREEN_LTE;
    const bool is_in = rule->test == SCREEN_IN || rule->test == SCREEN_NOT_IN;

    if (value->kind == VALUE_TEXT || value->kind == VALUE_DATE)
        return NULL;
    if (rule->test == SCREEN_MATCHES && value->kind != VALUE_INTEGER)
        return arena_printf(arena,
                            "YAML reads this as %s, so the pattern is %.80s; put it in quotes",
                            value_kind_name(value), value->text);
    if ((is_order && !value_is_number(value)) || (is_in && value->kind < VALUE_LIST))
        return arena_printf(
            arena, "%s cannot use %s, so this refuses every context that has '%.80s'",
            screen_operator_names[rule->test], value_kind_name(value), rule->field->text);
    return NULL;
}

static int read_condition(const struct schema_field *field, struct error *err)
{
    struct screen_rule *rule = rule_of(field);
    struct schema_field value = *field;

    if (read_complete(field, "condition", keys_of_condition, err) < 0)
        return error_result(err);
    value.value = find_member(field->value, "value");
    if (rule->test == SCREEN_MATCHES && compile_pattern(&value, rule, err) < 0)
        return error_result(err);

    const char *doubt = find_doubt(field->arena, rule);
    if (doubt)
        load_add_note(&value, true, doubt);
    return 0;
}

static int read_name(const struct schema_field *field, struct error *err)
{
    rule_of(field)->name = field->value->text;
    return schema_expect_text(field, err);
}

static int read_action(const struct schema_field *field, struct error *err)
{
    return toolkit_read_action(field, &rule_of(field)->action, err);
}

static int read_priority(const struct schema_field *field, struct error *err)
{
    return toolkit_read_number(field, &rule_of(field)->priority, err);
}

static int read_message(const struct schema_field *field, struct error *err)
{
    if (field->value->kind == DOCUMENT_TEXT && field->value->text[0])
        rule_of(field)->message = field->value->text;
    return keys_read_remark(field, err);
}

static int read_override(const struct schema_field *field, struct error *err)
{
    bool overrides = false;

    if (schema_boolean(field, &overrides, err) < 0)
        return error_result(err);
    if (overrides)
        load_add_note(
            field, false,
            "override is accepted, but not enforced: no rule replaces one of another file");
    return 0;
}

const struct schema_key keys_of_rule[] = {
    { "name", read_name, .mistaken = "id" },
    { "condition", read_condition, .section = keys_of_condition, .mistaken = "conditions when if" },
    { "action", read_action, .mistaken = "effect" },
    { "priority", .read = read_priority },
    { "message", read_message, .mistaken = "reason" },
    { "override", .read = read_override },
    { "description", .read = keys_read_remark },
    { .name = "dynamic_condition" },
    { 0 },
};

static int read_rule(const struct schema_field *entry, struct error *err)
{
    struct screen_file *file = toolkit_file(entry);

    if (load_count_rule(entry, err) < 0)
        return error_result(err);
    ARENA_APPEND(entry->arena, file->rules, file->rule_count,
                 (struct screen_rule){ .priority = value_of_digits(entry->arena, false, "0", 1),
                                       .position = file->rule_count,
                                       .origin = entry->value->origin });
    return read_complete(entry, "rule", keys_of_rule, err);
}

int keys_read_rules(const struct schema_field *field, struct error *err)
{
    toolkit_file(field);
    return schema_each(field, read_rule, err);
}
