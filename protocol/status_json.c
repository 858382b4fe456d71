/* protocol/status_json.c: a host's status in JSON. */
#include "protocol/status_json.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/scope.h"
#include "base/text.h"

static cJSON *make_text(const char *text)
{
    SCOPED(arena_release) struct arena scratch = { 0 };

    return memory_or_abort(text[0] ? cJSON_CreateString(text_for_terminal(&scratch, text))
                                   : cJSON_CreateNull());
}

static void add_text(cJSON *object, const char *key, const char *text)
{
    cJSON_AddItemToObjectCS(object, key, make_text(text));
}

/* Raw text, since cJSON's own numbers are doubles. */
static void add_number(cJSON *object, const char *key, uint64_t number)
{
    char digits[sizeof("18446744073709551615")];

    snprintf(digits, sizeof(digits), "%" PRIu64, number);
    cJSON_AddRawToObject(object, key, digits);
}

static void add_time(cJSON *object, const char *key, uint64_t time_ns)
{
    const time_t seconds = (time_t)(time_ns / CLOCK_NS_PER_S);
    char when[sizeof("1970-01-01T00:00:00Z")] = "";
    struct tm parts;

    if (time_ns > 0)
        strftime(when, sizeof(when), "%FT%TZ", gmtime_r(&seconds, &parts));
    add_text(object, key, when);
}

static cJSON *add_item(cJSON *list)
{
    cJSON *item = memory_or_abort(cJSON_CreateObject());

    cJSON_AddItemToArray(list, item);
    return item;
}

static void add_feed(cJSON *parent, const char *key, const FeedStatus *feed, bool has_versions)
{
    if (!feed) {
        cJSON_AddNullToObject(parent, key);
        return;
    }

    cJSON *object = cJSON_AddObjectToObject(parent, key);

    if (has_versions) {
        add_number(object, "version", feed->version);
        add_text(object, "sha256", feed->sha256);
    }
    add_text(object, "source", feed->source);
    add_time(object, "applied", feed->applied_ns);
    add_time(object, "contact", feed->contact_ns);
    add_number(object, "failures", feed->failure_count);
    add_text(object, "problem", feed->problem);
}

static cJSON *add_policy(cJSON *list, const PolicyStatus *policy)
{
    cJSON *object = add_item(list);

    add_text(object, "name", policy->name);
    add_text(object, "sha256", policy->sha256);
    add_text(object, "mode", status_mode_name(policy->is_staged));
    add_text(object, "from", policy->from);
    add_text(object, "problem", policy->problem);
    return object;
}

void status_json_add_host(cJSON *object, const HostStatus *status)
{
    add_text(object, "host", status->host);
    add_text(object, "version", status->version);
    add_text(object, "engine", status->engine);
    add_text(object, "config_sha256", status->config_sha256);
    add_text(object, "awaited", status->awaited);
    add_feed(object, "bundle", status->bundle, true);
    add_feed(object, "cluster", status->cluster, false);

    cJSON *hosts = cJSON_AddArrayToObject(object, "host_policies");
    cJSON *containers = cJSON_AddArrayToObject(object, "container_policies");

    for (size_t i = 0; i < status->n_host_policies; i++)
        add_policy(hosts, status->host_policies[i]);
    for (size_t i = 0; i < status->n_container_policies; i++) {
        cJSON *policy = add_policy(containers, status->container_policies[i]);

        add_number(policy, "entries", status->container_policies[i]->entry_count);
    }
    add_number(object, "container_policy_count", status->container_policy_count);
    add_number(object, "refused_count", status->refused_count);
    add_number(object, "unenforceable_count", status->unenforceable_count);
    add_number(object, "sandbox_count", status->sandbox_count);
    add_number(object, "lagging_count", status->lagging_count);
}

static void add_container(cJSON *parent, const Container *container)
{
    if (container) {
        cJSON *object = cJSON_AddObjectToObject(parent, "container");

        add_text(object, "id", container->id);
        add_text(object, "name", container->name);
        add_text(object, "image", container->image);
    } else {
        cJSON_AddNullToObject(parent, "container");
    }
    add_text(parent, "pod", container ? container->pod : "");
    add_text(parent, "namespace", container ? container->pod_namespace : "");
}

static void add_sandbox(cJSON *list, const SandboxStatus *sandbox)
{
    cJSON *object = add_item(list);

    add_text(object, "id", sandbox->id);
    add_text(object, "name", sandbox->name);
    add_number(object, "owner", sandbox->owner);
    add_container(object, sandbox->container);
    add_text(object, "policy", sandbox->policy);
    add_text(object, "policy_sha256", sandbox->policy_sha256);

    cJSON *hashes = cJSON_AddArrayToObject(object, "host_sha256");

    for (size_t i = 0; i < sandbox->n_host_sha256; i++)
        cJSON_AddItemToArray(hashes, make_text(sandbox->host_sha256[i]));
    add_text(object, "engine", sandbox->engine);
    add_text(object, "mode", status_mode_name(sandbox->is_auditing));
    add_text(object, "lag", sandbox->lag);
}

void status_json_add_sandboxes(cJSON *object, const HostStatus *status)
{
    cJSON *list = cJSON_AddArrayToObject(object, "sandboxes");

    for (size_t i = 0; i < status->n_sandboxes; i++)
        add_sandbox(list, status->sandboxes[i]);
}
