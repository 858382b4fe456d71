/* agent/bundle/verify.c: `picket bundle verify`. */
#include <inttypes.h>

#include "agent/bundle/command.h"
#include "agent/bundle/files.h"
#include "base/arena.h"
#include "base/json.h"
#include "base/scope.h"
#include "base/text.h"
#include "bundle/shelf.h"
#include "bundle/signature.h"
#include "bundle/verdict.h"

static int read_key(struct arena *arena, const char *given, ProtobufCBinaryData *out,
                    struct error *err)
{
    struct minisign_public *key = ARENA_NEW(arena, struct minisign_public);
    ProtobufCBinaryData file;

    *out = (ProtobufCBinaryData){ sizeof(*key), (uint8_t *)key };
    if (minisign_parse_public(given, key, err) == 0)
        return 0;
    if (files_read(arena, given, MINISIGN_MAX_FILE, &file, err) < 0)
        return error_result(err);
    return minisign_parse_public((char *)file.data, key, err) < 0 ? error_within(err, "%s", given)
                                                                  : 0;
}

static void print_policy(struct arena *arena, const char *use, const NamedPolicy *policy)
{
    printf("  %-12s %s  %s%s\n", use, policy->sha256, text_for_terminal(arena, policy->file),
           policy->is_staged ? " (audit mode)" : "");
}

static void print_text(struct arena *arena, const struct verdict *verdict)
{
    const HostConfig *config = verdict->part->config;

    printf("%s version %" PRIu64 ", signed by the key %s\n  %-12s %s\n", verdict->name,
           verdict->version, verdict->key_id, "archive", verdict->sha256);
    for (size_t i = 0; i < config->n_host_policies; i++)
        print_policy(arena, "host_policy", config->host_policies[i]);
    for (size_t i = 0; i < config->n_containers; i++)
        print_policy(arena, "containers", config->containers[i]->policy);
}

static void add_policy(cJSON *list, const NamedPolicy *policy)
{
    cJSON *entry = cJSON_CreateObject();

    cJSON_AddStringToObject(entry, "file", policy->file);
    cJSON_AddStringToObject(entry, "name", policy->name);
    cJSON_AddStringToObject(entry, "sha256", policy->sha256);
    cJSON_AddStringToObject(entry, "mode", policy->is_staged ? "audit" : "enforce");
    cJSON_AddItemToArray(list, entry);
}

static void add_contents(struct arena *arena, cJSON *json, const struct verdict *verdict)
{
    const HostConfig *config = verdict->part->config;

    cJSON_AddStringToObject(json, "name", verdict->name);
    cJSON_AddRawToObject(json, "version", arena_printf(arena, "%" PRIu64, verdict->version));
    cJSON_AddStringToObject(json, "key", verdict->key_id);

    cJSON *hosts = cJSON_AddArrayToObject(json, "host_policy");
    cJSON *containers = cJSON_AddArrayToObject(json, "containers");

    for (size_t i = 0; i < config->n_host_policies; i++)
        add_policy(hosts, config->host_policies[i]);
    for (size_t i = 0; i < config->n_containers; i++)
        add_policy(containers, config->containers[i]->policy);
}

static void print_json(struct arena *arena, const struct verdict *verdict)
{
    SCOPED(json_release) cJSON *json = cJSON_CreateObject();

    cJSON_AddBoolToObject(json, "ok", !verdict->reason);
    cJSON_AddStringToObject(json, "sha256", verdict->sha256);
    if (verdict->reason) {
        cJSON_AddStringToObject(json, "reason", verdict->reason);
        cJSON_AddStringToObject(json, "detail", text_to_utf8(arena, verdict->problem.text));
    } else {
        add_contents(arena, json, verdict);
    }

    SCOPED(scope_free) char *text = memory_or_abort(cJSON_PrintUnformatted(json));

    puts(text);
}

int command_verify(struct arena *arena, const struct command_options *options, struct error *err)
{
    const char *path = options->operand;
    const char *signature = options->signature ?: arena_printf(arena, "%s" SIGNATURE_ENDING, path);
    ProtobufCBinaryData *keys = arena_alloc(arena, options->keys.count * sizeof(*keys));
    struct verdict_case asked = { .keys = keys,
                                  .key_count = options->keys.count,
                                  .name = options->name };
    struct verdict verdict;

    for (size_t i = 0; i < asked.key_count; i++)
        if (read_key(arena, options->keys.items[i], &keys[i], err) < 0)
            return error_result(err);
    if (files_read(arena, path, SHELF_MAX_MIB << 20, &asked.archive, err) < 0 ||
        files_read(arena, signature, MINISIGN_MAX_FILE, &asked.signature, err) < 0)
        return error_result(err);
    verdict_reach(arena, &asked, &verdict);
    if (options->json)
        print_json(arena, &verdict);
    if (verdict.reason)
        return error_set(err, EINVAL, "hosts would refuse %s: %s", path, verdict.problem.text);
    if (!options->json)
        print_text(arena, &verdict);
    return 0;
}
