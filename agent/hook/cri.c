/* agent/hook/cri.c: what containerd and CRI-O tell of a pod's container, in annotations. */
#include "agent/hook/cri.h"

#include <string.h>

#include "agent/hook/bundle.h"
#include "agent/hook/facts.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "sandbox/record.h"

/* What Kubernetes calls a pod's pause container. No other can have a name in capitals. */
#define PAUSE_NAME "POD"

static const struct dialect {
    const char *engine, *type, *name, *labels;
    const char *pod, *pod_namespace, *pod_uid;
    const char *images[2], *pause_images[2];
} dialects[] = {
    { .engine = "containerd",
      .type = "io.kubernetes.cri.container-type",
      .name = "io.kubernetes.cri.container-name",
      .pod = "io.kubernetes.cri.sandbox-name",
      .pod_namespace = "io.kubernetes.cri.sandbox-namespace",
      .pod_uid = "io.kubernetes.cri.sandbox-uid",
      .images = { "io.kubernetes.cri.image-name" },
      .pause_images = { "io.kubernetes.cri.podsandbox.image-name" } },
    { .engine = "CRI-O",
      .type = "io.kubernetes.cri-o.ContainerType",
      .name = "io.kubernetes.container.name",
      .labels = "io.kubernetes.cri-o.Labels",
      .pod = "io.kubernetes.pod.name",
      .pod_namespace = "io.kubernetes.pod.namespace",
      .pod_uid = "io.kubernetes.pod.uid",
      .images = { "io.kubernetes.cri-o.ImageName", "io.kubernetes.cri-o.Image" },
      .pause_images = { "io.kubernetes.cri-o.ImageName" } },
};

static int read_dialect(struct arena *arena, const struct dialect *dialect, const cJSON *notes,
                        Target *target, struct error *err)
{
    const bool is_pause = strcmp(json_text(notes, dialect->type), "sandbox") == 0;
    const char *const *images = is_pause ? dialect->pause_images : dialect->images;
    SCOPED(json_release) cJSON *labels = cJSON_Parse(json_text(notes, dialect->labels));

    facts_set_name(arena, target, is_pause ? PAUSE_NAME : json_text(notes, dialect->name));
    target->container->pod = arena_strdup(arena, json_text(notes, dialect->pod));
    target->container->pod_namespace =
        arena_strdup(arena, json_text(notes, dialect->pod_namespace));
    target->pod->uid = arena_strdup(arena, json_text(notes, dialect->pod_uid));
    for (size_t i = 0; i < COUNT_OF(dialect->images); i++)
        facts_add_image(arena, target, json_text(notes, images[i]), "");
    if (!cJSON_IsObject(labels))
        return error_set(err, ENODATA, "%s tells a hook no labels", dialect->engine);
    facts_set_labels(arena, target, labels);
    return 0;
}

int cri_tell(struct arena *arena, const struct bundle *bundle, struct error *err)
{
    const cJSON *notes = json_member(bundle->config, "annotations");
    const struct dialect *found = NULL;

    for (size_t i = 0; i < COUNT_OF(dialects); i++) {
        if (!json_member(notes, dialects[i].type))
            continue;
        /* An engine can pass on a pod's own annotations, which may pose as the other's. */
        if (found)
            return error_set(err, EINVAL, "its annotations claim both containerd and CRI-O");
        found = &dialects[i];
        bundle->target->pod = RECORD_NEW(arena, Pod, pod);
    }
    if (!found)
        return error_set(err, ENODATA, "its engine tells a hook no name, image or labels");
    return read_dialect(arena, found, notes, bundle->target, err);
}
