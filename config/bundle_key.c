/* config/bundle_key.c: the `bundle` key of the host's configuration. */
#include "config/bundle_key.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/scope.h"
#include "config/draft.h"
#include "config/minisign.h"
#include "config/secrets.h"
#include "config/url.h"
#include "policy/origin.h"
#include "policy/quantity.h"
#include "sandbox/record.h"

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
#define EXAMPLE "bundle: {url: \"https://HOST/NAME.tar\", public_key: NAME.pub}"

enum { SLOT_ARCHIVE, SLOT_SIGNATURE };
enum { SLOT_EVERY, SLOT_TIMEOUT };
enum { MAX_NAME = 64, MAX_KEYS = 8, HTTP_PORT = 80, HTTPS_PORT = 443 };
enum { USUAL_MS = 60 * CLOCK_MS_PER_S, MIN_MS = 100, MAX_MS = 24 * 3600 * CLOCK_MS_PER_S };

static BundleSource *source_of(const struct schema_field *field)
{
    return ((struct config_draft *)field->context)->config->bundle;
}

static bool is_name(const char *text)
{
    return isalnum((unsigned char)text[0]) && !text[strspn(text, NAME_BYTES)] &&
           strlen(text) <= MAX_NAME;
}

int bundle_key_read_name(const struct schema_field *field, char **out, struct error *err)
{
    if (schema_expect_text(field, err) < 0)
        return error_result(err);
    if (!is_name(field->value->text))
        return origin_fail(&field->value->origin, err,
                           "%s takes a letter or digit, then letters, digits, '_', '.' or '-', at "
                           "most %d in all",
                           field->name, MAX_NAME);
    *out = (char *)field->value->text;
    return 0;
}

static int read_name(const struct schema_field *field, struct error *err)
{
    source_of(field)->route->is_name_given = true;
    return bundle_key_read_name(field, &source_of(field)->route->name, err);
}

static int parse_url(const struct schema_field *field, struct url *out, struct error *err)
{
    if (schema_expect_text(field, err) < 0)
        return error_result(err);
    if (url_parse(field->arena, field->value->text, out, err) == 0)
        return 0;
    error_prefix(err, "%s", field->name);
    return origin_blame(&field->value->origin, err);
}

static bool is_loopback(const char *host)
{
    struct in_addr ipv4;

    return strcmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
           (inet_pton(AF_INET, host, &ipv4) == 1 &&
            ntohl(ipv4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

/* What the archive's URL implies, unless another key has said it. */
static void take_defaults(struct arena *arena, const struct url *url, BundleSource *source)
{
    BundleRoute *route = source->route;
    const bool is_ipv6 = strchr(url->host, ':');
    char *file = arena_strdup(arena, basename(url->path)), *ending = strrchr(file, '.');

    source->server = arena_printf(arena, "%s://%s%s%s:%u", url->scheme, is_ipv6 ? "[" : "",
                                  url->host, is_ipv6 ? "]" : "",
                                  url->port
                                      ?: strcmp(url->scheme, "http") == 0 ? HTTP_PORT
                                                                          : HTTPS_PORT);
    if (!route->signature_url[0])
        route->signature_url =
            arena_printf(arena, "%s%s.minisig%s", url->origin, url->path, url->query);
    if (ending && strcmp(ending, ".tar") == 0)
        *ending = '\0';
    if (!route->is_name_given && is_name(file))
        route->name = file;
}

/* Over plain HTTP, whoever is on the path could hold updates back, and read the token. */
static int read_url(const struct schema_field *field, struct error *err)
{
    BundleSource *source = source_of(field);
    struct url url;

    if (parse_url(field, &url, err) < 0)
        return error_result(err);
    if (strcmp(url.scheme, "https") != 0 &&
        !(strcmp(url.scheme, "http") == 0 && is_loopback(url.host)))
        return origin_fail(&field->value->origin, err,
                           "%s must start with https; http is only for loopback, and a bucket is "
                           "named by its HTTPS address",
                           field->name);
    if (!basename(url.path)[0])
        return origin_fail(&field->value->origin, err,
                           "%s must name a file; end its path with one, such as /prod.tar",
                           field->name);
    if (field->slot == SLOT_SIGNATURE) {
        source->route->signature_url = (char *)field->value->text;
        return 0;
    }
    source->route->url = (char *)field->value->text;
    take_defaults(field->arena, &url, source);
    return 0;
}

static int read_proxy(const struct schema_field *field, struct error *err)
{
    struct url url;

    if (parse_url(field, &url, err) < 0)
        return error_result(err);
    if (!strstr(" http https socks5 socks5h ", arena_printf(field->arena, " %s ", url.scheme)) ||
        !url.port)
        return origin_fail(&field->value->origin, err,
                           "%s takes a scheme (http, https, socks5 or socks5h), a host and a port",
                           field->name);
    source_of(field)->route->proxy = (char *)field->value->text;
    return 0;
}

static int read_key(const struct schema_field *entry, struct error *err)
{
    BundleSource *source = source_of(entry);
    struct minisign_public *key = ARENA_NEW(entry->arena, struct minisign_public);
    char *text = NULL;

    if (source->n_keys == MAX_KEYS)
        return origin_fail(&entry->value->origin, err,
                           "%s passes the limit of %d keys; remove those that no longer sign",
                           entry->name, MAX_KEYS);
    if (minisign_parse_public(entry->value->text, key, err) < 0 &&
        secrets_read_text(entry, &text, err) < 0)
        return error_result(err);
    if (text && minisign_parse_public(text, key, err) < 0) {
        error_prefix(err, "%s", entry->name);
        return origin_blame(&entry->value->origin, err);
    }
    ARENA_APPEND(entry->arena, source->keys, source->n_keys,
                 (ProtobufCBinaryData){ sizeof(*key), (uint8_t *)key });
    return 0;
}

static int read_keys(const struct schema_field *field, struct error *err)
{
    return schema_each(field, read_key, err);
}

static int read_duration(const struct schema_field *field, struct error *err)
{
    BundleSource *source = source_of(field);
    uint64_t *ms = field->slot == SLOT_EVERY ? &source->every_ms : &source->route->timeout_ms;

    if (schema_expect_text(field, err) < 0)
        return error_result(err);
    if (quantity_parse_duration(field->value->text, ms, err) < 0 || *ms < MIN_MS || *ms > MAX_MS)
        return origin_fail(
            &field->value->origin, err,
            "%s cannot be '%.80s'; write a time from 100ms to 24h, such as 60s or 5m", field->name,
            field->value->text);
    return 0;
}

static int read_until_first(const struct schema_field *field, struct error *err)
{
    const char *choices[] = { "refuse", "start" };
    size_t index = 0;

    if (schema_choose(field, &(struct policy_words){ choices, COUNT_OF(choices) }, &index, err) < 0)
        return error_result(err);
    source_of(field)->starts_without = index == 1;
    return 0;
}

static int read_secret(const struct schema_field *field, struct error *err)
{
    BundleRoute *route = source_of(field)->route;
    char **const places[] = { [SECRET_TOKEN] = &route->token,
                              [SECRET_AUTHORITIES] = &route->authorities,
                              [SECRET_CERTIFICATE] = &route->certificate,
                              [SECRET_KEY] = &route->key };

    return secrets_read_text(field, places[field->slot], err);
}

static const struct schema_key keys_of_bundle[] = {
    { "url", read_url, SLOT_ARCHIVE, .mistaken = "endpoint address server uri source" },
    { "public_key", read_keys, SECRET_PUBLIC_KEY, .mistaken = "key keys public_keys pubkey" },
    { "every", read_duration, SLOT_EVERY, .mistaken = "interval period poll refresh" },
    { "name", read_name, .mistaken = "fleet id audience" },
    { "until_first", read_until_first, .mistaken = "required optional fail_open" },
    { "signature_url", read_url, SLOT_SIGNATURE, .mistaken = "signature minisig" },
    { "timeout", read_duration, SLOT_TIMEOUT, .mistaken = "deadline" },
    { "proxy", read_proxy, .mistaken = "https_proxy http_proxy" },
    { "token_file", read_secret, SECRET_TOKEN, .mistaken = "token bearer_token api_key secret" },
    { "ca_file", read_secret, SECRET_AUTHORITIES,
      .mistaken = "ca cacert ca_cert tls insecure insecure_skip_verify verify" },
    { "cert_file", read_secret, SECRET_CERTIFICATE, .mistaken = "cert client_cert" },
    { "key_file", read_secret, SECRET_KEY, .mistaken = "client_key" },
    { 0 },
};

static const char *find_gap(const BundleSource *source)
{
    const BundleRoute *route = source->route;

    if (!route->url[0] || source->n_keys == 0)
        return "bundle needs url and public_key; write " EXAMPLE;
    if (!route->name[0])
        return "the URL's file is not called NAME.tar; add 'name:', with the name in the bundle's "
               "manifest";
    if (!route->certificate[0] != !route->key[0])
        return "cert_file and key_file go together; give both";
    return NULL;
}

int bundle_key_read(const struct schema_field *field, struct error *err)
{
    const struct document_node *map = field->value;
    BundleSource *source = RECORD_NEW(field->arena, BundleSource, bundle_source);

    if (map->kind == DOCUMENT_NULL)
        return 0;
    if (map->kind != DOCUMENT_MAP)
        return origin_fail(&map->origin, err, "bundle must be one map; write " EXAMPLE);
    source->origin = policy_origin_text(field->arena, &map->origin);
    source->route = RECORD_NEW(field->arena, BundleRoute, bundle_route);
    source->every_ms = source->route->timeout_ms = USUAL_MS;
    ((struct config_draft *)field->context)->config->bundle = source;
    if (secrets_check_keys(map, keys_of_bundle, err) < 0 ||
        schema_read_entry(field, keys_of_bundle, err) < 0)
        return error_result(err);
    return find_gap(source) ? origin_fail(&map->origin, err, "%s", find_gap(source)) : 0;
}
