/* config/containers.c: the `containers` key of the host's configuration. */
#include "config/containers.h"

#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "config/draft.h"
#include "config/named_policy.h"
#include "policy/load/spelling.h"
#include "policy/origin.h"
#include "sandbox/record.h"

enum { SLOT_IMAGE, SLOT_NAME };

static ContainerRule *rule_of(const struct schema_field *field)
{
    const HostConfig *config = ((struct config_draft *)field->context)->config;

    return config->containers[config->n_containers - 1];
}

/* A glob that can match nothing would leave its containers uncovered, with no one the wiser. */
static int read_glob(const struct schema_field *field, struct error *err)
{
    const struct document_node *glob = field->value;

    if (glob->kind == DOCUMENT_LIST || strpbrk(glob->text, "{,| "))
        return origin_fail(&glob->origin, err,
                           "%s takes one glob, with *, ? and [a-z]; give each alternative an entry "
                           "of its own",
                           field->name);
    if (schema_expect_entry(field, err) < 0)
        return error_result(err);
    if (spelling_check(glob->text, err) < 0)
        return origin_blame(&glob->origin, err);
    if (glob->text[0] == '/' || strstr(glob->text, "://"))
        return origin_fail(&glob->origin, err,
                           "%s cannot start with a slash or a scheme; write it as `docker ps` does",
                           field->name);
    *(field->slot == SLOT_IMAGE ? &rule_of(field)->image : &rule_of(field)->name) =
        (char *)glob->text;
    return 0;
}

static int read_label(const struct schema_field *labels, const struct document_entry *entry,
                      struct error *err)
{
    struct schema_field value = *labels;
    ContainerRule *rule = rule_of(labels);
    Label *label = RECORD_NEW(labels->arena, Label, label);

    value.name = arena_printf(labels->arena, "%s.%s", labels->name, entry->key->text);
    value.value = entry->value;
    if (spelling_check(entry->key->text, err) < 0)
        return origin_blame(&entry->key->origin, err);
    if (entry->value->kind == DOCUMENT_NULL)
        return origin_fail(
            &entry->key->origin, err,
            "the label '%.200s' has no value; write 'key: value', with \"*\" for any",
            entry->key->text);
    if (schema_expect_text(&value, err) < 0)
        return error_result(err);
    if (spelling_check(entry->value->text, err) < 0)
        return origin_blame(&entry->value->origin, err);
    label->key = (char *)entry->key->text;
    label->value = (char *)entry->value->text;
    ARENA_APPEND(labels->arena, rule->labels, rule->n_labels, label);
    return 0;
}

static int read_labels(const struct schema_field *field, struct error *err)
{
    const struct document_node *map = field->value;

    if (map->kind != DOCUMENT_MAP)
        return origin_fail(
            &map->origin, err,
            "%s must be a map; write 'key: value' lines, with no dash and no =", field->name);
    for (size_t i = 0; i < map->count; i++)
        if (read_label(field, &map->entries[i], err) < 0)
            return error_result(err);
    return 0;
}

static int read_policy(const struct schema_field *field, struct error *err)
{
    return named_policy_read(field, &rule_of(field)->policy, err);
}

static int read_without_picketd(const struct schema_field *field, struct error *err)
{
    const char *choices[] = { "refuse", "start" };
    size_t index = 0;

    if (schema_choose(field, &(struct policy_words){ choices, COUNT_OF(choices) }, &index, err) < 0)
        return error_result(err);
    rule_of(field)->starts_without_picketd = index == 1;
    return 0;
}

static const struct schema_key keys_of_match[] = {
    { "image", read_glob, SLOT_IMAGE, .mistaken = "images repository" },
    { "name", read_glob, SLOT_NAME, .mistaken = "names container container_name" },
    { "labels", read_labels, .mistaken = "label matchLabels annotations" },
    { 0 },
};

static const struct schema_key keys_of_entry[] = {
    { "match", .section = keys_of_match, .mistaken = "selector when" },
    { "policy", read_policy, .mistaken = "file policy_file preset" },
    { "without_picketd", read_without_picketd, .mistaken = "fail_open on_failure" },
    { 0 },
};

/* A bare `match:` is more likely unfinished than meant for every container. */
static bool has_match(const struct document_node *entry)
{
    for (size_t i = 0; i < entry->count; i++)
        if (strcmp(entry->entries[i].key->text, "match") == 0)
            return entry->entries[i].value->kind == DOCUMENT_MAP;
    return false;
}

static int read_entry(const struct schema_field *entry, struct error *err)
{
    const struct config_draft *draft = entry->context;
    const struct policy_origin *origin = &entry->value->origin;
    ContainerRule *rule = RECORD_NEW(entry->arena, ContainerRule, container_rule);

    if (draft->config->n_containers == CONTAINERS_MAX_ENTRIES)
        return origin_fail(origin, err,
                           "containers passes the limit of %d entries; cover many with one glob",
                           CONTAINERS_MAX_ENTRIES);
    if (entry->value->kind != DOCUMENT_MAP)
        return origin_fail(origin, err,
                           "an entry of containers must be a map; write - {match: {image: GLOB}, "
                           "policy: FILE}");
    rule->origin = policy_origin_text(entry->arena, origin);
    ARENA_APPEND(entry->arena, draft->config->containers, draft->config->n_containers, rule);
    if (schema_read_entry(entry, keys_of_entry, err) < 0)
        return error_result(err);
    if (!has_match(entry->value))
        return origin_fail(origin, err,
                           "this entry has no match; give one with image, name or labels, or write "
                           "'match: {}' for every container");
    if (!rule->policy)
        return origin_fail(origin, err,
                           "this entry has no policy; add 'policy: FILE' or 'policy: preset:NAME', "
                           "lined up with match and with no dash");
    return 0;
}

int containers_read(const struct schema_field *field, struct error *err)
{
    return schema_each(field, read_entry, err);
}
