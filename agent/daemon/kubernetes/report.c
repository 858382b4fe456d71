/* agent/daemon/kubernetes/report.c: keep this node's PicketNode up to date. */
#include "agent/daemon/kubernetes/report.h"

#include <sodium/randombytes.h>
#include <sodium/utils.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "base/version.h"
#include "sandbox/record.h"

enum {
    REFRESH_MS = 600000,
    SETTLE_MS = 30000, /* before trouble with a watch, or its end, is worth a write */
    PATIENCE_S = 60,
};

static cJSON *add(cJSON *parent, const char *key, cJSON *value)
{
    if (key)
        cJSON_AddItemToObjectCS(parent, key, memory_or_abort(value));
    else
        cJSON_AddItemToArray(parent, memory_or_abort(value));
    return value;
}

static void add_text(cJSON *parent, const char *key, const char *text)
{
    SCOPED(arena_release) struct arena arena = { 0 };

    if (text[0])
        add(parent, key, cJSON_CreateString(text_for_terminal(&arena, text)));
}

/* So that the report goes when the node does. A pod's token names its node, which saves a right to
 * read nodes. */
static void add_owner(struct arena *arena, cJSON *metadata, const ClusterAccess *access)
{
    const char *encoded = strchr(access->token, '.') ?: ".";
    const size_t length = strcspn(++encoded, ".");
    char *text = arena_alloc(arena, length + 1);

    sodium_base642bin((uint8_t *)text, length, encoded, length, NULL, NULL, NULL,
                      sodium_base64_VARIANT_URLSAFE_NO_PADDING);

    SCOPED(json_release) cJSON *claims = cJSON_Parse(text);
    const cJSON *node = json_member(json_member(claims, "kubernetes.io"), "node");

    if (strcmp(json_text(node, "name"), access->source->node) != 0 || !json_text(node, "uid")[0])
        return;

    cJSON *owner =
        add(add(metadata, "ownerReferences", cJSON_CreateArray()), NULL, cJSON_CreateObject());

    add_text(owner, "apiVersion", "v1");
    add_text(owner, "kind", "Node");
    add_text(owner, "name", access->source->node);
    add_text(owner, "uid", json_text(node, "uid"));
}

static void add_policy(cJSON *entry, const PolicyStanding *policy)
{
    add_text(entry, "name", policy->match->name);
    add(entry, "observedGeneration", cJSON_CreateNumber((double)policy->match->generation));
    add(entry, "generation", cJSON_CreateNumber((double)policy->match->policy_generation));
    add_text(entry, "sha256", policy->sha256);
    if (policy->match->policy_generation)
        add_text(entry, "mode", policy->is_staged ? "audit" : "enforce");
    add_text(entry, "problem", policy->match->problem);
}

static void add_straggler(cJSON *entry, const Straggler *straggler)
{
    add_text(entry, "namespace", straggler->container->pod_namespace);
    add_text(entry, "pod", straggler->container->pod);
    add_text(entry, "container", straggler->container->name);
    add_text(entry, "reason", straggler->reason);
}

static void add_status(cJSON *status, const NodeStanding *standing, bool is_blind)
{
    const time_t now = time(NULL);
    char stamp[sizeof("2000-01-01T00:00:00Z")] = "";
    cJSON *policies = add(status, "policies", cJSON_CreateArray());
    cJSON *stragglers = add(status, "uncovered", cJSON_CreateArray());
    cJSON *problems = add(status, "problems", cJSON_CreateArray());
    size_t refused = 0;

    for (size_t i = 0; i < standing->n_policies; i++) {
        add_policy(add(policies, NULL, cJSON_CreateObject()), standing->policies[i]);
        refused += standing->policies[i]->match->problem[0] != '\0';
    }
    for (size_t i = 0; i < standing->n_stragglers; i++)
        add_straggler(add(stragglers, NULL, cJSON_CreateObject()), standing->stragglers[i]);
    for (size_t i = 0; i < standing->n_problems; i++)
        add_text(problems, NULL, standing->problems[i]);
    if (is_blind)
        add_text(problems, NULL, "it cannot follow policies or pods; picket status says why");
    strftime(stamp, sizeof(stamp), "%FT%TZ", gmtime_r(&now, &(struct tm){ 0 }));
    add_text(status, "time", stamp);
    add_text(status, "version", VERSION);
    add_text(status, "engine", standing->engine);
    add(status, "policyCount", cJSON_CreateNumber((double)standing->n_policies));
    add(status, "uncoveredCount", cJSON_CreateNumber(standing->straggler_count));
    add(status, "problemCount",
        cJSON_CreateNumber((double)(cJSON_GetArraySize(problems) + refused)));
}

static void begin(struct report *report)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(json_release) cJSON *object = memory_or_abort(cJSON_CreateObject());
    const char *node = report->api->access->source->node;
    cJSON *metadata = add(object, "metadata", cJSON_CreateObject());

    add_text(object, "apiVersion", API_GROUP_VERSION);
    add_text(object, "kind", "PicketNode");
    add_text(metadata, "name", node);
    add_owner(&arena, metadata, report->api->access);
    add_status(add(object, "status", cJSON_CreateObject()), report->standing, report->said_blind);

    SCOPED(scope_free) char *text = memory_or_abort(cJSON_PrintUnformatted(object));
    const struct api_request request = {
        .path = arena_printf(
            &arena, "/apis/" API_GROUP_VERSION "/picketnodes/%s?fieldManager=picketd&force=true",
            node),
        .applied = text,
        .patience_s = PATIENCE_S,
        .is_apart = true
    };

    report->call = api_begin(report->api, &request);
    report->is_new = false;
}

void report_set(struct report *report, const NodeStanding *standing)
{
    /* Every node has something to say when a policy changes. */
    if (!report->is_new && report->failures == 0)
        report->due_ms =
            clock_monotonic_ms() + randombytes_uniform(report->api->access->source->spread_ms);
    arena_release(&report->arena);
    report->standing = (NodeStanding *)record_copy(&report->arena, &standing->base);
    report->is_new = true;
}

static void conclude(struct report *report)
{
    const uint64_t now_ms = clock_monotonic_ms();
    struct error err;
    const bool has_failed = api_result(report->call, NULL, &err) < 0;

    if (has_failed)
        report->due_ms = now_ms + api_pause_ms(report->call, &report->failures);
    else if (!report->is_new)
        report->due_ms = now_ms + REFRESH_MS / 2 + randombytes_uniform(REFRESH_MS);
    if (!has_failed)
        report->failures = 0;
    api_end(&report->call);
    uplink_note(report->uplink, UPLINK_REPORT, has_failed ? err.text : NULL);
}

void report_step(struct report *report)
{
    const uint64_t now_ms = clock_monotonic_ms();
    const bool is_blind = report->uplink->failing & (1U << UPLINK_POLICIES | 1U << UPLINK_PODS);

    if (report->call && api_is_done(report->call))
        conclude(report);
    if (is_blind == report->said_blind || report->failures > 0)
        report->settled_ms = now_ms + SETTLE_MS;
    if (!report->call && report->standing && now_ms >= MIN(report->due_ms, report->settled_ms)) {
        report->said_blind = is_blind;
        begin(report);
    }
}
