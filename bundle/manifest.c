/* bundle/manifest.c: read a bundle's manifest, and the policies that it names. */
#include "bundle/manifest.h"

#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "bundle/gather.h"
#include "config/bundle_key.h"
#include "config/containers.h"
#include "config/draft.h"
#include "config/named_policy.h"
#include "policy/origin.h"
#include "sandbox/record.h"

/* Events are JSON, whose readers hold 15 digits exactly. */
enum { DECIMAL = 10, MAX_DIGITS = 15 };
enum { SLOT_HOSTS, SLOT_CONTAINERS };

struct reading {
    struct config_draft draft; /* first, since config/'s readers are given the same context */
    struct gather gather;      /* with no shelf, the policies are passed over */
    struct manifest manifest;
    bool has_content;
};

static int read_nothing(const struct schema_field *field, struct error *err)
{
    (void)field;
    (void)err;
    return 0;
}

static int read_name(const struct schema_field *field, struct error *err)
{
    return bundle_key_read_name(field, &((struct reading *)field->context)->manifest.name, err);
}

static int read_version(const struct schema_field *field, struct error *err)
{
    const char *text = field->value->text;
    const size_t digits = strspn(text, "0123456789");

    if (digits == 0 || digits > MAX_DIGITS || text[digits] || text[0] == '0')
        return origin_fail(&field->value->origin, err,
                           "version cannot be '%.80s'; write a whole number from 1, of at most %d "
                           "digits, and raise it with each change",
                           text, MAX_DIGITS);
    ((struct reading *)field->context)->manifest.version = strtoull(text, NULL, DECIMAL);
    return 0;
}

/* Gathers the policies that the value names, and gives a copy in which each has the label. It
 * copies because an alias shares its node. */
static int label_policies(struct gather *gather, const struct document_node *value, bool is_policy,
                          const struct document_node **out, struct error *err)
{
    struct arena *arena = gather->shelf->arena;
    struct document_node *copy = arena_copy(arena, value, sizeof(*value));

    if (is_policy && gather_is_file(value)) {
        if (gather_policy(gather, value, err) < 0)
            return error_result(err);
        copy->text =
            arena_printf(arena, "%s%s", gather->label, shelf_tidy(arena, value->text, false));
    }
    copy->entries = arena_alloc(arena, value->count * sizeof(*value->entries));
    for (size_t i = 0; i < value->count; i++) {
        struct document_entry *entry = &copy->entries[i];

        *entry = value->entries[i];
        if ((!entry->key || (!is_policy && strcmp(entry->key->text, "policy") == 0)) &&
            label_policies(gather, entry->value, is_policy || entry->key, &entry->value, err) < 0)
            return error_result(err);
    }
    *out = copy;
    return 0;
}

static int read_policies(const struct schema_field *field, struct error *err)
{
    struct reading *reading = field->context;
    struct schema_field labelled = *field;
    const bool is_hosts = field->slot == SLOT_HOSTS;

    reading->has_content |= field->value->kind != DOCUMENT_NULL;
    if (!reading->gather.shelf)
        return 0;
    if (label_policies(&reading->gather, field->value, is_hosts, &labelled.value, err) < 0)
        return error_result(err);
    reading->draft.files = reading->gather.sources;
    reading->draft.file_count = reading->gather.count;
    return (is_hosts ? named_policy_read_hosts : containers_read)(&labelled, err);
}

static const struct schema_key keys_of_manifest[] = {
    { "format", read_nothing, .mistaken = "format_version apiVersion schema" },
    { "name", read_name, .mistaken = "fleet id audience" },
    { "version", read_version, .mistaken = "serial revision release" },
    { "host_policy", read_policies, SLOT_HOSTS, .mistaken = "policy policies host_policies host" },
    { "containers", read_policies, SLOT_CONTAINERS, .mistaken = "docker podman" },
    { 0 },
};

static const struct document_node *find_format(const struct document_node *root)
{
    for (size_t i = 0; root->kind == DOCUMENT_MAP && i < root->count; i++)
        if (strcmp(root->entries[i].key->text, "format") == 0)
            return root->entries[i].value;
    return NULL;
}

static int read_manifest(struct shelf *shelf, const char *label, struct reading *reading,
                         struct error *err)
{
    struct arena *arena = shelf->arena;
    const struct policy_origin start = { arena_printf(arena, "%s" MANIFEST_FILE, label), 1, 1,
                                         false };
    const struct document_node *root = NULL;
    struct shelf_file file;

    if (shelf_get(shelf, MANIFEST_FILE, &file, err) < 0 ||
        document_parse(arena, &start, file.text, file.size, &root, err) < 0)
        return error_result(err);

    /* Before the other keys, which a later format may have more of. */
    const struct document_node *format = find_format(root);

    if (format && strcmp(format->text, arena_printf(arena, "%d", MANIFEST_FORMAT)) != 0)
        return origin_fail(&format->origin, err,
                           "format is '%.80s', and this release knows only %d; write that, or "
                           "upgrade Picket",
                           format->text, MANIFEST_FORMAT);
    if (schema_read(arena, root, keys_of_manifest, reading, err) < 0)
        return error_result(err);
    if (!format || !reading->manifest.name || !reading->manifest.version)
        return origin_fail(&start, err, "the manifest lacks a key; add %s",
                           !format                   ? "'format: 1'"
                           : !reading->manifest.name ? "a name, such as 'name: prod'"
                                                     : "a version, such as 'version: 1'");
    if (!reading->has_content)
        return origin_fail(&start, err,
                           "the manifest has neither host_policy nor containers; to lift every "
                           "rule on purpose, write 'host_policy: []'");
    return 0;
}

int manifest_read_head(struct shelf *shelf, struct manifest *out, struct error *err)
{
    struct reading reading = { 0 };
    const char *label = shelf->directory ? arena_printf(shelf->arena, "%s/", shelf->directory) : "";

    if (read_manifest(shelf, label, &reading, err) < 0)
        return error_result(err);
    *out = reading.manifest;
    return 0;
}

int manifest_read_policies(struct shelf *shelf, struct manifest *manifest, struct error *err)
{
    const char *label = arena_printf(shelf->arena, MANIFEST_LABEL, manifest->name);
    struct reading reading = { .draft = { .directory = GATHER_DIRECTORY,
                                          .config =
                                              RECORD_NEW(shelf->arena, HostConfig, host_config),
                                          .is_packed = true },
                               .gather = { .shelf = shelf, .label = label } };

    if (read_manifest(shelf, label, &reading, err) < 0)
        return error_result(err);
    manifest->config = reading.draft.config;
    return 0;
}
