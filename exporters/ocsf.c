/* exporters/ocsf.c: an event in the Open Cybersecurity Schema Framework. */
#include "exporters/ocsf.h"

#include <string.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/scope.h"
#include "base/version.h"
#include "exporters/ocsf_objects.h"

enum { BASE = 0, FILE_SYSTEM = 1001, PROCESS = 1007, NETWORK = 4001, DNS = 4003, OTHER = 99 };
enum { CLASSES_IN_A_CATEGORY = 1000, TYPES_IN_A_CLASS = 100 };

/* The first that fits is taken. NULL fits everything. */
static const struct activity {
    const char *kind, *op;
    int class_uid, id;
    const char *name;
    ocsf_adder *add;
} activities[] = {
    { "file", "create", FILE_SYSTEM, 1, "Create", ocsf_add_file },
    { "file", "read", FILE_SYSTEM, 2, "Read", ocsf_add_file },
    { "file", "write", FILE_SYSTEM, 3, "Update", ocsf_add_file },
    { "file", "delete", FILE_SYSTEM, 4, "Delete", ocsf_add_file },
    { "file", "rename", FILE_SYSTEM, 5, "Rename", ocsf_add_file },
    { "file", "setattr", FILE_SYSTEM, 6, "Set Attributes", ocsf_add_file },
    { "file", NULL, FILE_SYSTEM, OTHER, NULL, ocsf_add_file },
    { "exec", "exec", PROCESS, 1, "Launch", ocsf_add_launch },
    { "exec", NULL, FILE_SYSTEM, OTHER, NULL, ocsf_add_file },
    { "net", "connect", NETWORK, 1, "Open", ocsf_add_connection },
    { "net", "listen", NETWORK, 1, "Open", ocsf_add_connection },
    { "net", "send", NETWORK, 6, "Traffic", ocsf_add_connection },
    { "net", NULL, NETWORK, OTHER, NULL, ocsf_add_connection },
    { "dns", "resolve", DNS, 1, "Query", ocsf_add_query },
    { "dns", NULL, DNS, OTHER, NULL, ocsf_add_query },
    { "privilege", NULL, PROCESS, OTHER, NULL, ocsf_add_process },
    { NULL, NULL, BASE, OTHER, NULL, NULL },
};

static const struct verdict {
    const char *name, *action, *disposition;
    int action_id, disposition_id;
} verdicts[] = {
    { "allowed", "Allowed", "Allowed", 1, 1 },
    { "denied", "Denied", "Blocked", 2, 2 },
    { "would_deny", "Observed", "Detected", 3, 15 },
};

static const int severity_ids[] = { [PARCEL_INFO] = 1, [PARCEL_NOTICE] = 2, [PARCEL_WARNING] = 3 };

static const struct activity *activity_of(const cJSON *event)
{
    const struct activity *row = activities;

    while ((row->kind && strcmp(row->kind, json_text(event, "kind")) != 0) ||
           (row->op && strcmp(row->op, json_text(event, "op")) != 0))
        row++;
    return row;
}

static void add_metadata(cJSON *ocsf, const struct parcel *parcel)
{
    static const char *const profiles[] = { "host", "security_control", "container" };
    const int unused_count = !json_member(parcel->event, "container");
    cJSON *metadata = cJSON_AddObjectToObject(ocsf, "metadata");
    cJSON *product = cJSON_AddObjectToObject(metadata, "product");

    ocsf_put(product, "name", "Picket");
    ocsf_put(product, "vendor_name", "Picket");
    ocsf_put(product, "version", VERSION);
    ocsf_put(metadata, "version", OCSF_VERSION);
    ocsf_put(metadata, "uid", json_text(parcel->event, "id"));
    ocsf_put(metadata, "correlation_uid", json_text(parcel->event, "sandbox"));
    cJSON_AddNumberToObject(metadata, "sequence", (double)parcel->seq);
    cJSON_AddItemToObjectCS(
        metadata, "profiles",
        cJSON_CreateStringArray(profiles, (int)COUNT_OF(profiles) - unused_count));
}

static void add_control(cJSON *ocsf, const cJSON *event)
{
    for (const struct verdict *row = verdicts; row < verdicts + COUNT_OF(verdicts); row++) {
        if (strcmp(row->name, json_text(event, "verdict")) != 0)
            continue;
        cJSON_AddNumberToObject(ocsf, "action_id", row->action_id);
        ocsf_put(ocsf, "action", row->action);
        cJSON_AddNumberToObject(ocsf, "disposition_id", row->disposition_id);
        ocsf_put(ocsf, "disposition", row->disposition);
    }
    /* OCSF asks for the policy that decided. The sandbox's own is in `unmapped`. */
    if (json_text(event, "host_policy")[0]) {
        cJSON *policy = cJSON_AddObjectToObject(ocsf, "policy");

        ocsf_put(policy, "name", json_text(event, "host_policy"));
        ocsf_put(policy, "type", OCSF_HOST_POLICY);
    } else if (json_text(event, "policy")[0] || json_text(event, "policy_sha256")[0]) {
        cJSON *policy = cJSON_AddObjectToObject(ocsf, "policy");

        ocsf_put(policy, "name", json_text(event, "policy"));
        ocsf_put(policy, "uid", json_text(event, "policy_sha256"));
    }
}

static char *message_of(struct arena *arena, const cJSON *event)
{
    static const char *const keys[] = { "verdict", "kind", "op", "target" };
    char *message = "";

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (json_text(event, keys[i])[0])
            message = arena_printf(arena, "%s%s%s", message, message[0] ? " " : "",
                                   json_text(event, keys[i]));
    return message;
}

cJSON *ocsf_of(struct arena *arena, const struct parcel *parcel, const char *native)
{
    const cJSON *event = parcel->event;
    const struct activity *activity = activity_of(event);
    const uint64_t time_ms = parcel->time_ns / CLOCK_NS_PER_MS;
    const int category_uid = activity->class_uid / CLASSES_IN_A_CATEGORY;
    const char *op = json_text(event, json_member(event, "op") ? "op" : "kind");
    cJSON *ocsf = memory_or_abort(cJSON_CreateObject());

    cJSON_AddNumberToObject(ocsf, "category_uid", category_uid);
    cJSON_AddNumberToObject(ocsf, "class_uid", activity->class_uid);
    cJSON_AddNumberToObject(ocsf, "activity_id", activity->id);
    ocsf_put(ocsf, "activity_name", activity->name ?: op);
    cJSON_AddNumberToObject(ocsf, "type_uid",
                            activity->class_uid * TYPES_IN_A_CLASS + activity->id);
    cJSON_AddNumberToObject(ocsf, "severity_id", severity_ids[parcel->severity]);
    cJSON_AddNumberToObject(ocsf, "time", (double)time_ms);
    ocsf_put(ocsf, "message", message_of(arena, event));
    ocsf_put(ocsf, "status_detail", json_text(event, "detail"));
    if (json_number(event, "count") > 0)
        cJSON_AddNumberToObject(ocsf, "count", json_number(event, "count"));
    add_metadata(ocsf, parcel);
    add_control(ocsf, event);
    ocsf_add_device(ocsf, event);
    if (activity->add) {
        ocsf_add_actor(arena, ocsf, event);
        activity->add(arena, ocsf, event);
    }
    cJSON_AddRawToObject(ocsf, "unmapped", native);
    return ocsf;
}
