/* config/exporters.c: the `exporters` key of the host's configuration. */
#include "config/exporters.h"

#include <string.h>

#include "base/arena.h"
#include "base/path.h"
#include "base/scope.h"
#include "config/draft.h"
#include "config/exporter_types.h"
#include "config/own_files.h"
#include "config/secrets.h"
#include "policy/origin.h"
#include "sandbox/record.h"

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

enum { SLOT_NAME, SLOT_INDEX, MAX_NAME = 64, FACILITY_AUTHPRIV = 10 };

static Exporter *exporter_of(const struct schema_field *field)
{
    const Exports *exports = ((struct config_draft *)field->context)->exports;

    return exports->exporters[exports->n_exporters - 1];
}

static int read_type(const struct schema_field *field, struct error *err)
{
    const struct policy_words names = exporter_types_names(field->arena);
    size_t index = 0;

    if (schema_choose(field, &names, &index, err) < 0)
        return error_result(err);
    exporter_of(field)->type = (char *)names.items[index];
    return 0;
}

static int read_word(const struct schema_field *field, struct error *err)
{
    char *text = (char *)field->value->text;

    if (schema_expect_text(field, err) < 0)
        return error_result(err);
    if (!text[0] || text[strspn(text, NAME_BYTES)] || strlen(text) > MAX_NAME)
        return origin_fail(&field->value->origin, err,
                           "%s takes 1 to %d letters, digits, dashes and underscores", field->name,
                           MAX_NAME);
    *(field->slot == SLOT_NAME ? &exporter_of(field)->name : &exporter_of(field)->index) = text;
    return 0;
}

static int read_url(const struct schema_field *field, struct error *err)
{
    exporter_of(field)->url = (char *)field->value->text;
    return schema_expect_text(field, err);
}

static int read_path(const struct schema_field *field, struct error *err)
{
    const struct config_draft *draft = field->context;
    const char *text = field->value->text;

    if (schema_expect_entry(field, err) < 0)
        return error_result(err);
    if (text[0] == '~' || text[strlen(text) - 1] == '/')
        return origin_fail(&field->value->origin, err,
                           "%s names a file, with no ~; write it as /var/log/picket.jsonl",
                           field->name);
    exporter_of(field)->path = path_join(field->arena, draft->directory, text);
    if (draft->layout && own_files_include(draft->layout, exporter_of(field)->path))
        return origin_fail(&field->value->origin, err,
                           "%s names one of Picket's own files; choose another, such as "
                           "/var/log/picket.jsonl",
                           field->name);
    return 0;
}

static int read_format(const struct schema_field *field, struct error *err)
{
    const char *choices[] = { "picket", "ocsf" };
    size_t index = 0;

    if (schema_choose(field, &(struct policy_words){ choices, COUNT_OF(choices) }, &index, err) < 0)
        return error_result(err);
    exporter_of(field)->is_ocsf = index == 1;
    return 0;
}

static int read_facility(const struct schema_field *field, struct error *err)
{
    static const uint8_t numbers[] = { 1, 3, 4, FACILITY_AUTHPRIV, 16, 17, 18, 19, 20, 21, 22, 23 };
    const char *choices[] = { "user",   "daemon", "auth",   "authpriv", "local0", "local1",
                              "local2", "local3", "local4", "local5",   "local6", "local7" };
    size_t index = 0;

    if (schema_choose(field, &(struct policy_words){ choices, COUNT_OF(choices) }, &index, err) < 0)
        return error_result(err);
    exporter_of(field)->facility = numbers[index];
    return 0;
}

static int read_backfill(const struct schema_field *field, struct error *err)
{
    bool backfills = false;

    if (schema_boolean(field, &backfills, err) < 0)
        return error_result(err);
    exporter_of(field)->backfills = backfills;
    return 0;
}

static int read_secret(const struct schema_field *field, struct error *err)
{
    return secrets_read(field, exporter_of(field), err);
}

static const struct schema_key keys_of_entry[] = {
    { "type", read_type, .mistaken = "kind protocol" },
    { "name", read_word, SLOT_NAME, .mistaken = "id label" },
    { "url", read_url, .mistaken = "endpoint address host server uri" },
    { "path", read_path, .mistaken = "file filename" },
    { "format", read_format, .mistaken = "schema encoding" },
    { "backfill", read_backfill, .mistaken = "from start start_at" },
    { "token_file", read_secret, SECRET_TOKEN, .mistaken = "token bearer_token api_key secret" },
    { "headers_file", read_secret, SECRET_HEADERS, .mistaken = "headers header authorization" },
    { "ca_file", read_secret, SECRET_AUTHORITIES,
      .mistaken = "ca cacert ca_cert tls insecure insecure_skip_verify verify" },
    { "cert_file", read_secret, SECRET_CERTIFICATE, .mistaken = "cert client_cert" },
    { "key_file", read_secret, SECRET_KEY, .mistaken = "key client_key" },
    { "index", read_word, SLOT_INDEX, .mistaken = "indexes" },
    { "facility", read_facility, .mistaken = "priority" },
    { 0 },
};

static int check_name(const Exports *exports, const struct policy_origin *origin, struct error *err)
{
    const char *name = exports->exporters[exports->n_exporters - 1]->name;

    for (size_t i = 0; i + 1 < exports->n_exporters; i++)
        if (strcmp(exports->exporters[i]->name, name) == 0)
            return origin_fail(origin, err,
                               "an earlier exporter is called '%s' too; give this one a 'name' of "
                               "its own",
                               name);
    return 0;
}

static int read_entry(const struct schema_field *entry, struct error *err)
{
    Exports *exports = ((struct config_draft *)entry->context)->exports;
    const struct document_node *map = entry->value;
    Exporter *exporter = RECORD_NEW(entry->arena, Exporter, exporter);

    if (exports->n_exporters == EXPORTERS_MAX_ENTRIES)
        return origin_fail(&map->origin, err,
                           "exporters passes the limit of %d entries; let a collector fan them out",
                           EXPORTERS_MAX_ENTRIES);
    if (map->kind != DOCUMENT_MAP)
        return origin_fail(
            &map->origin, err,
            "an entry of exporters must be a map; write - {type: webhook, url: URL}");
    if (secrets_check_keys(map, keys_of_entry, err) < 0)
        return error_result(err);
    exporter->facility = FACILITY_AUTHPRIV;
    ARENA_APPEND(entry->arena, exports->exporters, exports->n_exporters, exporter);
    if (schema_read_entry(entry, keys_of_entry, err) < 0 ||
        exporter_types_complete(entry->arena, map, exporter, err) < 0)
        return error_result(err);
    return check_name(exports, &map->origin, err);
}

int exporters_read(const struct schema_field *field, struct error *err)
{
    return schema_each(field, read_entry, err);
}
