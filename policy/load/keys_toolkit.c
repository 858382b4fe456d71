/* policy/load/keys_toolkit.c: the Agent Governance Toolkit's keys, but for `rules`. */
#include "policy/load/keys_toolkit.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/load/keys.h"
#include "policy/load/load.h"
#include "policy/origin.h"

struct screen_file *toolkit_file(const struct schema_field *field)
{
    struct load_file *file = field->context;
    struct policy *policy = &file->load->policy;

    if (!policy->screen)
        policy->screen = ARENA_NEW(field->arena, struct screen);
    if (!file->screen) {
        file->screen = ARENA_NEW(field->arena, struct screen_file);
        file->screen->path = file->source.path;
        file->screen->origin = field->value->origin;
        ARENA_APPEND(field->arena, policy->screen->files, policy->screen->file_count, file->screen);
    }
    return file->screen;
}

int toolkit_read_map(const struct schema_field *field, const struct schema_key *keys,
                     struct error *err)
{
    struct document_node map = *field->value;
    struct schema_field without = *field;

    if (map.kind == DOCUMENT_MAP) {
        map.entries = NULL;
        map.count = 0;
        for (size_t i = 0; i < field->value->count; i++)
            if (!text_starts_with(field->value->entries[i].key->text, "x-"))
                ARENA_APPEND(field->arena, map.entries, map.count, field->value->entries[i]);
    }
    without.value = &map;
    return schema_read_entry(&without, keys, err);
}

int toolkit_read_action(const struct schema_field *field, enum screen_action *out,
                        struct error *err)
{
    const struct policy_words names = { (const char **)screen_action_names, SCREEN_ACTIONS };
    size_t index = 0;

    if (schema_choose(field, &names, &index, err) < 0)
        return error_result(err);
    *out = (enum screen_action)index;
    return 0;
}

int toolkit_read_number(const struct schema_field *field, struct value **out, struct error *err)
{
    struct document_node node = *field->value;
    const size_t sign = node.text[0] == '-', digits = strspn(node.text + sign, "0123456789");

    if (schema_expect_text(field, err) < 0)
        return error_result(err);
    /* What YAML leaves as text, "010" or 08, the toolkit reads as decimal. */
    if (digits > 0 && !node.text[sign + digits] && (!node.is_plain || strpbrk(node.text, "89"))) {
        *out = value_of_digits(field->arena, sign, node.text + sign, digits);
        return 0;
    }
    node.is_plain = true;
    if (value_from_yaml(field->arena, &load_of(field)->policy.screen->yaml, &node, out, err) < 0)
        return error_result(err);
    if ((*out)->kind == VALUE_INTEGER || ((*out)->kind == VALUE_FLOAT && isfinite((*out)->number)))
        return 0;
    return origin_fail(&node.origin, err, "%s cannot be '%.80s'; write a number, with no unit",
                       field->name, node.text);
}

int keys_read_comment(const struct schema_field *field, struct error *err)
{
    (void)field;
    (void)err;
    return 0;
}

int keys_read_unenforced(const struct schema_field *field, struct error *err)
{
    if (field->value->kind == DOCUMENT_NULL)
        return 0;
    if (schema_expect_text(field, err) < 0)
        return error_result(err);
    load_add_note(field, false,
                  arena_printf(field->arena, "%s is accepted, but not enforced", field->name));
    return 0;
}

static int read_fallback(const struct schema_field *field, struct error *err)
{
    struct screen_file *file = toolkit_file(field);

    file->has_fallback = true;
    file->origin = field->value->origin;
    return toolkit_read_action(field, &file->fallback, err);
}

static int read_network_default(const struct schema_field *field, struct error *err)
{
    static const char *const words[] = { "deny", "allow" };
    const struct policy_words choices = { (const char **)words, COUNT_OF(words) };
    size_t index = 0;

    if (schema_choose(field, &choices, &index, err) < 0)
        return error_result(err);
    load_add_setting(field, (struct setting){ .slot = SETTING_NETWORK_DEFAULT, .number = index });
    return 0;
}

/* Hands the number to the key of `resources` that it stands for. */
static int read_resource(const struct schema_field *field, struct error *err)
{
    struct document_node node = *field->value;
    struct schema_field resource = *field;
    struct value *number = NULL;

    if (node.kind == DOCUMENT_NULL)
        return 0;
    if (toolkit_read_number(field, &number, err) < 0)
        return error_result(err);
    value_show(field->arena, number);
    node.text =
        arena_printf(field->arena, "%s%s", number->text, field->slot == SETTING_MEMORY ? "m" : "");
    resource.value = &node;
    return keys_read_resource(&resource, err);
}

const struct schema_key keys_of_defaults[] = {
    { "action", .read = read_fallback },
    { "network_default", .read = read_network_default },
    { "max_cpu", read_resource, SETTING_CPU, .mistaken = "cpu" },
    { "max_memory_mb", read_resource, SETTING_MEMORY, .mistaken = "memory" },
    { "timeout_seconds", read_resource, SETTING_TIMEOUT, .mistaken = "timeout" },
    { "max_tokens", .read = keys_read_unenforced },
    { "max_tool_calls", .read = keys_read_unenforced },
    { "confidence_threshold", .read = keys_read_unenforced },
    { 0 },
};

int keys_read_defaults(const struct schema_field *field, struct error *err)
{
    if (field->value->count > 0)
        toolkit_file(field);
    return toolkit_read_map(field, keys_of_defaults, err);
}
