/* config/exporter_types.c: what each type of exporter needs, and what it takes for granted. */
#include "config/exporter_types.h"

#include <limits.h>
#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "config/url.h"
#include "policy/origin.h"

/* Each list has a space before and after each word. */
#define COMMON_KEYS " type name format backfill "
#define TLS_KEYS " ca_file cert_file key_file "
#define HTTP_KEYS TLS_KEYS "token_file headers_file "

#define FNV_BASIS 2166136261U
#define FNV_PRIME 16777619U

static const struct type {
    const char *name, *required, *optional, *schemes, *example, *default_path;
} types[] = {
    { "file", " path ", "", "", "", "" },
    { "webhook", " url ", HTTP_KEYS, " http https ", "https://HOST/PATH", "" },
    { "syslog", " url ", TLS_KEYS "facility ", " udp tcp tls ",
      "udp://HOST:PORT, tcp://HOST:PORT or tls://HOST:PORT", "" },
    { "otlp", " url ", HTTP_KEYS, " http https ", "http://HOST:4318 or https://HOST:4318",
      "/v1/logs" },
    { "splunk", " url token_file ", HTTP_KEYS "index ", " http https ", "https://HOST:8088",
      "/services/collector/event" },
};

static const struct scheme {
    const char *name;
    uint16_t port;
    bool is_http, is_encrypted;
} schemes[] = {
    { "http", 80, true, false },  { "https", 443, true, true }, { "udp", 514, false, false },
    { "tcp", 514, false, false }, { "tls", 6514, false, true },
};

struct policy_words exporter_types_names(struct arena *arena)
{
    struct policy_words names = { 0 };

    for (size_t i = 0; i < COUNT_OF(types); i++)
        ARENA_APPEND(arena, names.items, names.count, types[i].name);
    return names;
}

static bool lists(struct arena *arena, const char *list, const char *word)
{
    return strstr(list, arena_printf(arena, " %s ", word));
}

static const struct document_node *value_of(const struct document_node *entry, const char *key)
{
    for (size_t i = 0; i < entry->count; i++)
        if (strcmp(entry->entries[i].key->text, key) == 0)
            return entry->entries[i].value;
    return NULL;
}

static int check_keys(struct arena *arena, const struct document_node *entry,
                      const struct type *type, struct error *err)
{
    const char *known = arena_printf(arena, COMMON_KEYS "%s%s", type->required, type->optional);
    char *rest = arena_strdup(arena, type->required);

    for (size_t i = 0; i < entry->count; i++) {
        const struct document_node *key = entry->entries[i].key;

        if (!lists(arena, known, key->text))
            return origin_fail(&key->origin, err, "type %s takes no '%s'; remove it", type->name,
                               key->text);
    }
    for (const char *key; (key = strsep(&rest, " "));)
        if (key[0] && !value_of(entry, key))
            return origin_fail(&entry->origin, err,
                               "type %s needs '%s'; add it, lined up with type and with no dash",
                               type->name, key);
    if (!value_of(entry, "cert_file") != !value_of(entry, "key_file"))
        return origin_fail(&entry->origin, err,
                           "cert_file and key_file go together; give both, even if they are one "
                           "file");
    return 0;
}

static int read_url(struct arena *arena, const struct document_node *entry, const struct type *type,
                    Exporter *exporter, struct url *url, struct error *err)
{
    const struct policy_origin *origin = &value_of(entry, "url")->origin;
    const struct scheme *scheme = NULL;

    if (url_parse(arena, exporter->url, url, err) < 0) {
        error_prefix(err, "this is no URL");
        return origin_blame(origin, err);
    }
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (strcmp(schemes[i].name, url->scheme) == 0 && lists(arena, type->schemes, url->scheme))
            scheme = &schemes[i];

    const bool has_path = url->path[0] && strcmp(url->path, "/") != 0;

    if (!scheme || (!scheme->is_http && (has_path || url->query[0] || strchr(url->origin, '@'))))
        return origin_fail(origin, err, "this URL does not fit type %s; write it as %s", type->name,
                           type->example);
    if (!scheme->is_encrypted && (value_of(entry, "ca_file") || value_of(entry, "cert_file")))
        return origin_fail(origin, err,
                           "%s is not encrypted, so the certificates would go unused; change it to "
                           "%s",
                           scheme->name, scheme->is_http ? "https" : "tls");
    if (!has_path)
        url->path = (char *)type->default_path;
    exporter->url = arena_printf(arena, "%s%s%s", url->origin, url->path, url->query);
    exporter->scheme = url->scheme;
    exporter->host = url->host;
    exporter->port = url->port ?: scheme->port;
    return 0;
}

/* The name finds the cursor, so it depends neither on the order of entries nor on credentials. */
static char *default_name(struct arena *arena, const Exporter *exporter, const char *path)
{
    const char *place = arena_printf(arena, "%s %s %u %s %d", exporter->scheme, exporter->host,
                                     exporter->port, path, exporter->is_ocsf);
    uint32_t hash = FNV_BASIS;

    for (; *place; place++)
        hash = (hash ^ (uint8_t)*place) * FNV_PRIME;
    return arena_printf(arena, "%s-%06x", exporter->type, hash >> CHAR_BIT);
}

int exporter_types_complete(struct arena *arena, const struct document_node *entry,
                            Exporter *exporter, struct error *err)
{
    struct url url = { .path = exporter->path };
    const struct type *type = NULL;

    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(types[i].name, exporter->type) == 0)
            type = &types[i];
    if (!type)
        return origin_fail(
            &entry->origin, err,
            "this entry has no type; add 'type:' with file, webhook, syslog, otlp or "
            "splunk");
    if (check_keys(arena, entry, type, err) < 0 ||
        (value_of(entry, "url") && read_url(arena, entry, type, exporter, &url, err) < 0))
        return error_result(err);
    if (!exporter->name[0])
        exporter->name = default_name(arena, exporter, url.path);
    return 0;
}
