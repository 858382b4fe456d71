/* tests/unit/agent/hook/cri_test.c: the facts in a pod's annotations. */
#include "agent/hook/bundle.h"
#include "agent/hook/cri.h"
#include "agent/hook/facts.h"
#include "base/arena.h"
#include "base/error.h"
#include "tests/unit/cli/rows.h"

#define NOTE(key, value) "\"io.kubernetes." key "\":\"" value "\","
#define CONTAINERD NOTE("cri.container-type", "container") NOTE("cri.container-name", "app")
#define CRIO NOTE("cri-o.ContainerType", "container") NOTE("container.name", "app")
#define DIGITS "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static struct row {
    const char *name, *notes, *container, *image;
    int labels; /* -1: unknown */
} rows[] = {
    { "containerd", CONTAINERD NOTE("cri.image-name", "a/b:1"), "app", "a/b:1", -1 },
    { "an id is no name", CONTAINERD NOTE("cri.image-name", "sha256:" DIGITS), "app", "", -1 },
    { "containerd's pause", NOTE("cri.container-type", "sandbox") NOTE("cri.image-name", "posed"),
      "POD", "", -1 },
    { "CRI-O",
      CRIO NOTE("cri-o.ImageName", "a/b:1") NOTE("cri-o.Image", DIGITS)
          NOTE("cri-o.Labels", "{\\\"k\\\":\\\"v\\\"}"),
      "app", "a/b:1", 1 },
    { "CRI-O's pause",
      NOTE("cri-o.ContainerType", "sandbox") NOTE("cri-o.ImageName", "pause:3")
          NOTE("cri-o.Labels", "{}"),
      "POD", "pause:3", 0 },
    { "broken labels", CRIO NOTE("cri-o.Labels", "{"), "app", "", -1 },
    { "one poses as the other", CRIO CONTAINERD NOTE("cri.image-name", "posed"), "", "", -1 },
    { "an unknown engine", "", "", "", -1 },
};

static struct pod_row {
    const char *name, *notes, *pod; /* NULL: it is in none */
} pod_rows[] = {
    { "containerd",
      CONTAINERD NOTE("cri.sandbox-namespace", "ml") NOTE("cri.sandbox-name", "p")
          NOTE("cri.sandbox-uid", "u") NOTE("pod.namespace", "posed"),
      "ml/p u" },
    { "CRI-O", CRIO NOTE("pod.namespace", "ml") NOTE("pod.name", "p") NOTE("pod.uid", "u"),
      "ml/p u" },
    { "one that poses is in an unknown pod",
      CRIO CONTAINERD NOTE("cri.sandbox-namespace", "kube-system"), "/ " },
    { "an unknown engine", NOTE("pod.namespace", "ml"), NULL },
};

static struct bundle told(struct arena *arena, const char *notes)
{
    const struct bundle bundle = {
        "/", cJSON_Parse(arena_printf(arena, "{\"annotations\":{%s\"z\":\"\"}}", notes)),
        facts_new(arena, "id")
    };
    struct error err;

    assert_non_null(bundle.config);
    cri_tell(arena, &bundle, &err);
    return bundle;
}

static void check_pod(void **state)
{
    const struct pod_row *row = *state;
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(bundle_release) struct bundle bundle = told(&arena, row->notes);
    const Target *target = bundle.target;

    assert_int_equal(target->pod != NULL, row->pod != NULL);
    if (target->pod)
        assert_string_equal(arena_printf(&arena, "%s/%s %s", target->container->pod_namespace,
                                         target->container->pod, target->pod->uid),
                            row->pod);
}

static void check_row(void **state)
{
    const struct row *row = *state;
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(bundle_release) struct bundle bundle = told(&arena, row->notes);
    const Target *target = bundle.target;

    assert_string_equal(target->container->name, row->container);
    assert_string_equal(target->container->image, row->image);
    assert_int_equal(target->n_images, row->image[0] != '\0');
    assert_int_equal(target->has_labels ? (int)target->n_labels : -1, row->labels);
}

int main(void)
{
    return ROWS_RUN(rows, check_row) + ROWS_RUN(pod_rows, check_pod);
}
