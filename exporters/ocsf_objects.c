/* exporters/ocsf_objects.c: the objects in an OCSF event: who acted, where, and on what. */
#include "exporters/ocsf_objects.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

enum { TYPE_UNKNOWN = 0, INBOUND = 1, OUTBOUND = 2, LAUNCH_BY_EXEC = 3, DECIMAL = 10 };

void ocsf_put(cJSON *object, const char *key, const char *text)
{
    if (text[0])
        cJSON_AddStringToObject(object, key, text);
}

static const char *or_unknown(const char *text)
{
    return text[0] ? text : "unknown";
}

static const char *name_in(const char *path)
{
    return or_unknown(basename(path)[0] ? basename(path) : path);
}

static void add_file(cJSON *parent, const char *key, const char *path)
{
    cJSON *file = cJSON_AddObjectToObject(parent, key);

    ocsf_put(file, "name", name_in(path));
    ocsf_put(file, "path", path);
    cJSON_AddNumberToObject(file, "type_id", TYPE_UNKNOWN);
}

static cJSON *add_item(cJSON *list)
{
    cJSON *item = memory_or_abort(cJSON_CreateObject());

    cJSON_AddItemToArray(list, item);
    return item;
}

static void add_tag(cJSON *tags, const char *name, const char *value)
{
    if (!value[0])
        return;

    cJSON *tag = add_item(tags);

    ocsf_put(tag, "name", name);
    ocsf_put(tag, "value", value);
}

/* OCSF has no attribute for a pod's name, so the tags are named as the kubelet's labels are. */
static void add_pod(cJSON *container, const cJSON *event)
{
    cJSON *tags = cJSON_AddArrayToObject(container, "tags");

    ocsf_put(container, "orchestrator", "Kubernetes");
    add_tag(tags, "io.kubernetes.pod.name", json_text(event, "pod"));
    add_tag(tags, "io.kubernetes.pod.namespace", json_text(event, "namespace"));
}

static void add_container(cJSON *process, const cJSON *event)
{
    const cJSON *from = json_member(event, "container");
    cJSON *container = cJSON_AddObjectToObject(process, "container");

    ocsf_put(container, "uid", json_text(from, "id"));
    ocsf_put(container, "name", json_text(from, "name"));
    if (json_text(from, "image")[0]) {
        cJSON *image = cJSON_AddObjectToObject(container, "image");

        ocsf_put(image, "name", json_text(from, "image"));
        ocsf_put(image, "uid", json_text(from, "image"));
    }
    if (json_text(event, "pod")[0])
        add_pod(container, event);
}

static cJSON *add_process(struct arena *arena, cJSON *parent, const cJSON *event, const char *exe)
{
    cJSON *process = cJSON_AddObjectToObject(parent, "process");

    /* A process must have one identifier or the other. */
    if (json_number(event, "pid") > 0)
        cJSON_AddNumberToObject(process, "pid", json_number(event, "pid"));
    else
        ocsf_put(process, "uid", or_unknown(json_text(event, "sandbox")));
    if (exe[0]) {
        ocsf_put(process, "name", name_in(exe));
        add_file(process, "file", exe);
    }
    if (json_member(event, "uid"))
        ocsf_put(cJSON_AddObjectToObject(process, "user"), "uid",
                 arena_printf(arena, "%.0f", json_number(event, "uid")));
    if (json_number(event, "ppid") > 0)
        cJSON_AddNumberToObject(cJSON_AddObjectToObject(process, "parent_process"), "pid",
                                json_number(event, "ppid"));
    if (json_member(event, "container"))
        add_container(process, event);
    return process;
}

static void add_agent(cJSON *device, const cJSON *heartbeat)
{
    cJSON *agent = add_item(cJSON_AddArrayToObject(device, "agent_list"));
    cJSON *policies = cJSON_AddArrayToObject(agent, "policies");
    const cJSON *from = NULL;

    ocsf_put(agent, "name", "Picket");
    ocsf_put(agent, "version", json_text(heartbeat, "version"));
    ocsf_put(agent, "uid_alt", json_text(heartbeat, "config_sha256"));
    cJSON_ArrayForEach(from, json_member(heartbeat, "host_policies"))
    {
        cJSON *policy = add_item(policies);

        ocsf_put(policy, "name", json_text(from, "name"));
        ocsf_put(policy, "uid", json_text(from, "sha256"));
        ocsf_put(policy, "type", OCSF_HOST_POLICY);
        cJSON_AddBoolToObject(policy, "is_applied",
                              strcmp(json_text(from, "mode"), "enforce") == 0);
    }
}

void ocsf_add_device(cJSON *ocsf, const cJSON *event)
{
    cJSON *device = cJSON_AddObjectToObject(ocsf, "device");

    ocsf_put(device, "hostname", or_unknown(json_text(event, "host")));
    cJSON_AddNumberToObject(device, "type_id", TYPE_UNKNOWN);
    if (json_member(event, "heartbeat"))
        add_agent(device, json_member(event, "heartbeat"));
}

void ocsf_add_actor(struct arena *arena, cJSON *ocsf, const cJSON *event)
{
    add_process(arena, cJSON_AddObjectToObject(ocsf, "actor"), event, json_text(event, "exe"));
}

void ocsf_add_file(struct arena *arena, cJSON *ocsf, const cJSON *event)
{
    (void)arena;
    add_file(ocsf, "file", json_text(event, "target"));
    if (json_text(event, "to")[0])
        add_file(ocsf, "file_result", json_text(event, "to"));
}

static char *command_line_of(struct arena *arena, const cJSON *argv)
{
    const cJSON *first = cJSON_IsArray(argv) ? argv->child : NULL;
    size_t size = 1;

    for (const cJSON *word = first; word; word = word->next)
        size += strlen(word->valuestring ?: "") + 1;

    char *line = arena_alloc(arena, size), *out = line;

    for (const cJSON *word = first; word; word = word->next)
        out = stpcpy(stpcpy(out, word == first ? "" : " "), word->valuestring ?: "");
    return line;
}

void ocsf_add_launch(struct arena *arena, cJSON *ocsf, const cJSON *event)
{
    ocsf_put(add_process(arena, ocsf, event, json_text(event, "target")), "cmd_line",
             command_line_of(arena, json_member(event, "argv")));
    cJSON_AddNumberToObject(ocsf, "launch_type_id", LAUNCH_BY_EXEC);
}

void ocsf_add_process(struct arena *arena, cJSON *ocsf, const cJSON *event)
{
    add_process(arena, ocsf, event, json_text(event, "exe"));
}

static void add_this_host(cJSON *ocsf, const char *key, const cJSON *event)
{
    ocsf_put(cJSON_AddObjectToObject(ocsf, key), "hostname", or_unknown(json_text(event, "host")));
}

static void add_endpoint(struct arena *arena, cJSON *ocsf, const cJSON *event)
{
    const char *target = json_text(event, "target"), *colon = strrchr(target, ':');
    const size_t bracket = target[0] == '[', length = colon ? (size_t)(colon - target) : 0;
    const char *ip =
        length > 2 * bracket ? arena_strndup(arena, target + bracket, length - 2 * bracket) : "";
    cJSON *endpoint = cJSON_AddObjectToObject(ocsf, "dst_endpoint");
    struct in6_addr address;

    ocsf_put(endpoint, "hostname", json_text(event, "name"));
    if (!colon || inet_pton(bracket ? AF_INET6 : AF_INET, ip, &address) != 1) {
        ocsf_put(endpoint, "name", or_unknown(target));
        return;
    }
    ocsf_put(endpoint, "ip", ip);
    cJSON_AddNumberToObject(endpoint, "port", (double)strtoul(colon + 1, NULL, DECIMAL));
}

void ocsf_add_connection(struct arena *arena, cJSON *ocsf, const cJSON *event)
{
    const char *op = json_text(event, "op");
    const int direction = strcmp(op, "listen") == 0 ? INBOUND : OUTBOUND;

    if (direction == OUTBOUND)
        add_this_host(ocsf, "src_endpoint", event);
    if (strcmp(op, "socket") != 0)
        add_endpoint(arena, ocsf, event);
    cJSON_AddNumberToObject(cJSON_AddObjectToObject(ocsf, "connection_info"), "direction_id",
                            direction);
}

void ocsf_add_query(struct arena *arena, cJSON *ocsf, const cJSON *event)
{
    (void)arena;
    add_this_host(ocsf, "src_endpoint", event);
    if (json_text(event, "target")[0])
        ocsf_put(cJSON_AddObjectToObject(ocsf, "query"), "hostname", json_text(event, "target"));
}
