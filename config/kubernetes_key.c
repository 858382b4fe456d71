/* config/kubernetes_key.c: the `kubernetes` key of the host's configuration. */
#include "config/kubernetes_key.h"

#include <arpa/inet.h>
#include <resolv.h>
#include <string.h>

#include "base/arena.h"
#include "base/path.h"
#include "config/draft.h"
#include "config/url.h"
#include "policy/origin.h"
#include "policy/quantity.h"
#include "sandbox/record.h"

#define LABEL_BYTES "abcdefghijklmnopqrstuvwxyz0123456789-"

enum { SLOT_TOKEN, SLOT_AUTHORITIES };
enum { MAX_NODE_NAME = 253, MAX_NAMESPACE = 63, USUAL_SPREAD_MS = 30000, MAX_SPREAD_MS = 300000 };

static ClusterSource *source_of(const struct schema_field *field)
{
    return ((struct config_draft *)field->context)->config->cluster;
}

static int read_server(const struct schema_field *field, struct error *err)
{
    struct url url;

    if (schema_expect_entry(field, err) < 0)
        return error_result(err);
    if (url_parse(field->arena, field->value->text, &url, err) < 0)
        return origin_blame(&field->value->origin, err);
    if (strcmp(url.scheme, "https") != 0 || url.query[0] || strchr(url.origin, '@'))
        return origin_fail(&field->value->origin, err,
                           "%s must be https://HOST:PORT, with no user and no query", field->name);

    size_t length = strlen(url.path);

    while (length > 0 && url.path[length - 1] == '/')
        length--;
    source_of(field)->server =
        arena_printf(field->arena, "%s%.*s", url.origin, (int)length, url.path);
    return 0;
}

/* picketd reads these again and again, since they are rotated. */
static int read_file_name(const struct schema_field *field, struct error *err)
{
    const struct config_draft *draft = field->context;
    ClusterSource *source = source_of(field);

    if (schema_expect_entry(field, err) < 0)
        return error_result(err);
    *(field->slot == SLOT_TOKEN ? &source->token_file : &source->ca_file) =
        path_join(field->arena, draft->directory, field->value->text);
    return 0;
}

static bool is_name(const char *text, const char *bytes, size_t limit)
{
    return text[0] != '.' && !text[strspn(text, bytes)] && strlen(text) <= limit;
}

static int read_node(const struct schema_field *field, struct error *err)
{
    if (schema_expect_entry(field, err) < 0)
        return error_result(err);
    if (!is_name(field->value->text, LABEL_BYTES ".", MAX_NODE_NAME))
        return origin_fail(&field->value->origin, err,
                           "'%.80s' is no node's name; write it as `kubectl get nodes` does",
                           field->value->text);
    source_of(field)->node = (char *)field->value->text;
    return 0;
}

static int read_exempt(const struct schema_field *entry, struct error *err)
{
    ClusterSource *source = source_of(entry);

    if (schema_expect_entry(entry, err) < 0)
        return error_result(err);
    if (!is_name(entry->value->text, LABEL_BYTES, MAX_NAMESPACE))
        return origin_fail(&entry->value->origin, err,
                           "'%.80s' is no namespace's name; list each in full, with no glob",
                           entry->value->text);
    ARENA_APPEND(entry->arena, source->exempt_namespaces, source->n_exempt_namespaces,
                 (char *)entry->value->text);
    return 0;
}

static int read_exempts(const struct schema_field *field, struct error *err)
{
    source_of(field)->exempt_namespaces = NULL;
    source_of(field)->n_exempt_namespaces = 0;
    return schema_each(field, read_exempt, err);
}

static int read_spread(const struct schema_field *field, struct error *err)
{
    uint64_t ms = 0;

    if (schema_expect_text(field, err) < 0)
        return error_result(err);
    if (quantity_parse_duration(field->value->text, &ms, err) < 0 || ms > MAX_SPREAD_MS)
        return origin_fail(&field->value->origin, err,
                           "%s cannot be '%.80s'; write a time of at most 5m, such as 30s",
                           field->name, field->value->text);
    source_of(field)->spread_ms = (uint32_t)ms;
    return 0;
}

static int read_name_server(const struct schema_field *entry, struct error *err)
{
    ClusterSource *source = source_of(entry);
    struct in6_addr address;

    if (schema_expect_entry(entry, err) < 0)
        return error_result(err);
    if (source->n_name_servers == MAXNS || (inet_pton(AF_INET, entry->value->text, &address) != 1 &&
                                            inet_pton(AF_INET6, entry->value->text, &address) != 1))
        return origin_fail(
            &entry->value->origin, err,
            "'%.80s' cannot be a name server; list at most %d addresses, with no port",
            entry->value->text, MAXNS);
    ARENA_APPEND(entry->arena, source->name_servers, source->n_name_servers,
                 (char *)entry->value->text);
    return 0;
}

static int read_name_servers(const struct schema_field *field, struct error *err)
{
    return schema_each(field, read_name_server, err);
}

static int read_startup_taint(const struct schema_field *field, struct error *err)
{
    bool lifts = false;

    if (schema_boolean(field, &lifts, err) < 0)
        return error_result(err);
    source_of(field)->lifts_taint = lifts;
    return 0;
}

static const struct schema_key keys_of_kubernetes[] = {
    { "server", read_server, .mistaken = "url api_server host" },
    { "token_file", read_file_name, SLOT_TOKEN, .mistaken = "token kubeconfig" },
    { "ca_file", read_file_name, SLOT_AUTHORITIES, .mistaken = "ca certificate_authority" },
    { "node", read_node, .mistaken = "node_name name" },
    { "exempt_namespaces", read_exempts, .mistaken = "exempt exclude namespaces" },
    { "report_within", read_spread, .mistaken = "report every interval" },
    { "name_servers", read_name_servers, .mistaken = "nameservers dns cluster_dns" },
    { "startup_taint", read_startup_taint, .mistaken = "taint lift_taint" },
    { 0 },
};

int kubernetes_key_read(const struct schema_field *field, struct error *err)
{
    const struct policy_origin *origin = &field->value->origin;
    HostConfig *config = ((struct config_draft *)field->context)->config;

    if (field->value->kind == DOCUMENT_NULL)
        return 0;

    ClusterSource *source = config->cluster =
        RECORD_NEW(field->arena, ClusterSource, cluster_source);

    source->spread_ms = USUAL_SPREAD_MS;
    source->origin = policy_origin_text(field->arena, origin);
    ARENA_APPEND(field->arena, source->exempt_namespaces, source->n_exempt_namespaces,
                 "kube-system");
    if (field->value->kind == DOCUMENT_MAP && schema_read_entry(field, keys_of_kubernetes, err) < 0)
        return error_result(err);
    if (!source->server[0] || !source->token_file[0] || !source->ca_file[0] || !source->node[0])
        return origin_fail(origin, err,
                           "kubernetes must be a map with server, token_file, ca_file and node");
    return 0;
}
