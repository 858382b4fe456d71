/* exporters/otlp.c: post logs to an OpenTelemetry collector, as OTLP/HTTP in JSON. */
#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "base/version.h"
#include "exporters/http.h"

static const struct severity {
    int number;
    const char *text;
} severities[] = {
    [PARCEL_INFO] = { 9, "INFO" },
    [PARCEL_NOTICE] = { 10, "INFO2" },
    [PARCEL_WARNING] = { 13, "WARN" },
};

/* What a collector would route or filter by. The body has everything. */
static const struct attribute {
    const char *name, *key;
} event_attributes[] = {
    { "log.record.uid", "id" },
    { "picket.kind", "kind" },
    { "picket.op", "op" },
    { "picket.verdict", "verdict" },
    { "picket.target", "target" },
    { "picket.rule", "rule" },
    { "picket.sandbox", "sandbox" },
    { "picket.policy", "policy" },
    { "picket.host_policy", "host_policy" },
    { "picket.engine", "engine" },
    { "k8s.pod.name", "pod" },
    { "k8s.namespace.name", "namespace" },
};

static int open_otlp(struct arena *arena, const struct destination_settings *settings, void **out,
                     struct error *err)
{
    (void)err;
    *out = http_open(arena, settings, "application/json", "Bearer");
    return 0;
}

static cJSON *add_item(cJSON *list)
{
    cJSON *item = memory_or_abort(cJSON_CreateObject());

    cJSON_AddItemToArray(list, item);
    return item;
}

static void add_attribute(cJSON *attributes, const char *key, const char *type, const char *text)
{
    if (!text[0])
        return;

    cJSON *attribute = add_item(attributes);

    cJSON_AddStringToObject(attribute, "key", key);
    cJSON_AddStringToObject(cJSON_AddObjectToObject(attribute, "value"), type, text);
}

static char *decimal(struct arena *arena, uint64_t number)
{
    return arena_printf(arena, "%" PRIu64, number);
}

static void add_event_attributes(struct arena *arena, cJSON *attributes,
                                 const struct parcel *parcel)
{
    const double bundle_version = json_number(parcel->event, "bundle_version");

    for (size_t i = 0; i < COUNT_OF(event_attributes); i++)
        add_attribute(attributes, event_attributes[i].name, "stringValue",
                      json_text(parcel->event, event_attributes[i].key));
    add_attribute(attributes, "picket.seq", "intValue", decimal(arena, parcel->seq));
    if (bundle_version >= 1 && bundle_version < (double)INT64_MAX)
        add_attribute(attributes, "picket.bundle_version", "intValue",
                      decimal(arena, (uint64_t)bundle_version));
    add_attribute(attributes, "picket.config_sha256", "stringValue",
                  json_text(json_member(parcel->event, "heartbeat"), "config_sha256"));
}

static void add_record(struct arena *arena, cJSON *records, const struct parcel *parcel)
{
    cJSON *record = add_item(records), *attributes = cJSON_AddArrayToObject(record, "attributes");

    cJSON_AddStringToObject(record, "timeUnixNano", decimal(arena, parcel->time_ns));
    cJSON_AddStringToObject(record, "observedTimeUnixNano", decimal(arena, parcel->time_ns));
    cJSON_AddNumberToObject(record, "severityNumber", severities[parcel->severity].number);
    cJSON_AddStringToObject(record, "severityText", severities[parcel->severity].text);
    cJSON_AddStringToObject(cJSON_AddObjectToObject(record, "body"), "stringValue", parcel->json);
    add_event_attributes(arena, attributes, parcel);
}

/* Returns its list of records. */
static cJSON *add_resource(cJSON *resources, const char *host)
{
    cJSON *logs = add_item(resources);
    cJSON *attributes =
        cJSON_AddArrayToObject(cJSON_AddObjectToObject(logs, "resource"), "attributes");
    cJSON *scoped = add_item(cJSON_AddArrayToObject(logs, "scopeLogs"));

    add_attribute(attributes, "service.name", "stringValue", "picket");
    add_attribute(attributes, "service.version", "stringValue", VERSION);
    add_attribute(attributes, "host.name", "stringValue", host);
    cJSON_AddStringToObject(cJSON_AddObjectToObject(scoped, "scope"), "name", "picket");
    return cJSON_AddArrayToObject(scoped, "logRecords");
}

static char *body_of(struct arena *arena, const struct batch *batch)
{
    SCOPED(json_release) cJSON *request = memory_or_abort(cJSON_CreateObject());
    cJSON *resources = cJSON_AddArrayToObject(request, "resourceLogs"), *records = NULL;
    const char *host = NULL;

    for (const struct parcel *parcel = batch->parcels; parcel < batch->parcels + batch->count;
         parcel++) {
        if (!host || strcmp(host, json_text(parcel->event, "host")) != 0) {
            host = json_text(parcel->event, "host");
            records = add_resource(resources, host);
        }
        add_record(arena, records, parcel);
    }
    return parcel_print(arena, request);
}

static size_t count_lost(const struct http *http, size_t sent_count)
{
    SCOPED(json_release) cJSON *reply = cJSON_Parse(http->reply);
    const cJSON *partial = json_member(reply, "partialSuccess");
    const double lost = json_number(partial, "rejectedLogRecords")
                            ?: strtod(json_text(partial, "rejectedLogRecords"), NULL);

    return lost >= (double)sent_count ? sent_count : lost > 0 ? (size_t)lost : 0;
}

static void post(void *opened, const struct batch *batch, struct outcome *outcome)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct http *http = opened;

    http_post(http, body_of(&arena, batch), outcome);
    /* Of the server's errors, the protocol lets only a gateway's three be tried again. */
    if (http->status >= HTTP_SERVER_ERROR &&
        (http->status < HTTP_BAD_GATEWAY || http->status > HTTP_GATEWAY_TIMEOUT))
        outcome->kind = OUTCOME_REJECTED;
    if (outcome->kind == OUTCOME_TAKEN && (outcome->lost_count = count_lost(http, batch->count)))
        error_describe(&outcome->problem, EIO, "the collector reported a partial success");
}

const struct destination destination_otlp = { .type = "otlp", .open = open_otlp, .send = post };
