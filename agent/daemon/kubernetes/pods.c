/* agent/daemon/kubernetes/pods.c: tell picketd of this node's pods. */
#include "agent/daemon/kubernetes/pods.h"

#include <string.h>

#include "base/error.h"
#include "base/scope.h"
#include "sandbox/record.h"

/* A static pod's mirror has a uid of its own, and here the one that the runtime knows. */
#define MIRROR_NOTE "kubernetes.io/config.mirror"

enum { PAGE_SIZE = 500, LOOKUP_PATIENCE_S = 15 };

/* So that no tenant's pods can make a message too long for picketd. */
enum { MAX_LABELS_KIB = 16, MAX_PODS_AT_ONCE = 200 };

struct pods_lookup {
    struct pods_lookup *next;
    struct arena arena;
    PodNote *wanted;
    struct api_call *call;
};

static void add_running(struct arena *arena, PodNote *note, const cJSON *statuses)
{
    for (const cJSON *each = statuses ? statuses->child : NULL; each; each = each->next) {
        const char *id = strrchr(json_text(each, "containerID"), '/');

        if (!id || !json_member(json_member(each, "state"), "running"))
            continue;

        Container *container = RECORD_NEW(arena, Container, container);

        container->id = arena_strdup(arena, id + 1);
        container->name = arena_strdup(arena, json_text(each, "name"));
        container->pod = note->name;
        container->pod_namespace = note->pod_namespace;
        ARENA_APPEND(arena, note->running, note->n_running, container);
    }
}

static void add_labels(struct arena *arena, PodNote *note, const cJSON *labels)
{
    Pod *pod = note->pod;

    for (const cJSON *item = cJSON_IsObject(labels) ? labels->child : NULL; item;
         item = item->next) {
        Label *label = RECORD_NEW(arena, Label, label);

        label->key = arena_strdup(arena, item->string);
        label->value = arena_strdup(arena, cJSON_GetStringValue(item) ?: "");
        ARENA_APPEND(arena, pod->labels, pod->n_labels, label);
    }
    pod->has_labels = pod__get_packed_size(pod) <= MAX_LABELS_KIB << 10;
    if (pod->has_labels)
        return;
    pod->n_labels = 0;
    note->problem = arena_printf(arena, "they take over %d KiB; give it fewer", MAX_LABELS_KIB);
}

PodNote *pods_note_of(struct arena *arena, const cJSON *object)
{
    static const char *const kinds[] = { "initContainerStatuses", "containerStatuses",
                                         "ephemeralContainerStatuses" };
    const cJSON *metadata = json_member(object, "metadata");
    const char *mirrored = json_text(json_member(metadata, "annotations"), MIRROR_NOTE);
    PodNote *note = RECORD_NEW(arena, PodNote, pod_note);
    Pod *pod = note->pod = RECORD_NEW(arena, Pod, pod);

    note->name = arena_strdup(arena, json_text(metadata, "name"));
    note->pod_namespace = arena_strdup(arena, json_text(metadata, "namespace"));
    pod->uid = arena_strdup(arena, mirrored[0] ? mirrored : json_text(metadata, "uid"));
    add_labels(arena, note, json_member(metadata, "labels"));
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        add_running(arena, note, json_member(json_member(object, "status"), kinds[i]));
    return note;
}

static void change(void *context, const cJSON *object, bool is_gone)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    PodNote *note = pods_note_of(&arena, object);

    note->is_gone = is_gone;
    uplink_send(((struct pods *)context)->uplink, UPLINK_NEWS(POD, pod, note));
}

static void replace(void *context, const cJSON *objects)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const cJSON *object = objects->child;
    PodList list = POD_LIST__INIT;

    for (; object && list.n_pods < MAX_PODS_AT_ONCE; object = object->next)
        ARENA_APPEND(&arena, list.pods, list.n_pods, pods_note_of(&arena, object));
    uplink_send(((struct pods *)context)->uplink, UPLINK_NEWS(PODS, pods, &list));
    for (; object; object = object->next)
        change(context, object, false);
}

/* Version 0 is served from the server's index by node. Any other may make it read every pod in the
 * cluster, once for each node. */
struct mirror_subject pods_subject(struct arena *arena, struct pods *pods)
{
    return (struct mirror_subject){ .errand = UPLINK_PODS,
                                    .path = arena_printf(
                                        arena, "/api/v1/pods?fieldSelector=spec.nodeName%%3D%s&",
                                        pods->api->access->source->node),
                                    .first_page = "resourceVersion=0&",
                                    .page_size = PAGE_SIZE,
                                    .context = pods,
                                    .replace = replace,
                                    .change = change };
}

void pods_look_up(struct pods *pods, const PodNote *wanted)
{
    for (const struct pods_lookup *other = pods->lookups; other; other = other->next)
        if (strcmp(other->wanted->pod->uid, wanted->pod->uid) == 0)
            return;

    struct pods_lookup *lookup = memory_or_abort(calloc(1, sizeof(*lookup)));
    struct arena *arena = &lookup->arena;
    const struct api_request request = { .path =
                                             arena_printf(arena, "/api/v1/namespaces/%s/pods/%s",
                                                          api_escape(arena, wanted->pod_namespace),
                                                          api_escape(arena, wanted->name)),
                                         .patience_s = LOOKUP_PATIENCE_S,
                                         .is_apart = true };

    lookup->wanted = (PodNote *)record_copy(arena, &wanted->base);
    lookup->call = api_begin(pods->api, &request);
    lookup->next = MOVE(pods->lookups, lookup);
}

/* A pod of the same name may have taken its place, with other labels. A pod on another node shows
 * that the wrong pods are being watched. */
static int take_pod(const struct pods *pods, struct pods_lookup *lookup, PodNote **out,
                    struct error *err)
{
    SCOPED(json_release) cJSON *object = NULL;
    const char *node = pods->api->access->source->node;

    if (api_result(lookup->call, &object, err) < 0)
        return error_result(err);

    PodNote *note = pods_note_of(&lookup->arena, object);

    if (strcmp(note->pod->uid, lookup->wanted->pod->uid) != 0)
        return error_set(err, ESTALE, "the API server's pod of that name is another one");
    if (strcmp(json_text(json_member(object, "spec"), "nodeName"), node) != 0)
        return error_set(err, EXDEV, "it is not bound to %s; check kubernetes.node", node);
    *out = note;
    return 0;
}

void pods_step(struct pods *pods)
{
    for (struct pods_lookup **link = &pods->lookups, *lookup; (lookup = *link);) {
        PodNote *note = lookup->wanted;
        struct error err;

        if (!api_is_done(lookup->call)) {
            link = &lookup->next;
            continue;
        }
        if (take_pod(pods, lookup, &note, &err) < 0)
            note->problem = arena_strdup(&lookup->arena, err.text);
        uplink_send(pods->uplink, UPLINK_NEWS(FOUND, found, note));
        *link = lookup->next;
        api_end(&lookup->call);
        arena_release(&lookup->arena);
        free(lookup);
    }
}
