/* agent/hook/exam_podman.c: whether root's Podman calls the hook. */
#include <fcntl.h>
#include <glob.h>
#include <string.h>

#include "agent/hook/bounded.h"
#include "agent/hook/exam.h"
#include "agent/hook/facts.h"
#include "agent/hook/toml.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/scope.h"

#define USUAL_HOOKS_DIR "/usr/share/containers/oci/hooks.d"
#define USUAL_SETTINGS                                                                             \
    "{/usr/share/containers/containers.conf,/etc/containers/containers.conf,"                      \
    "/etc/containers/containers.conf.d/*.conf}"

enum { MAX_SETTINGS = 1 << 20 };

/* No command of Podman's prints them. The last file that sets them decides. */
static struct toml_strings find_hooks_dirs(struct arena *arena)
{
    const char *given = getenv("CONTAINERS_CONF");
    struct toml_strings found = { 0 };
    SCOPED(globfree) glob_t files = { 0 };

    ARENA_APPEND(arena, found.items, found.count, USUAL_HOOKS_DIR);
    glob(given && given[0] ? given : USUAL_SETTINGS, GLOB_BRACE, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char *text = "";

        file_read(arena, AT_FDCWD, files.gl_pathv[i], MAX_SETTINGS, &text, NULL);
        toml_next(arena, &(const char *){ text }, "hooks_dir", &found);
    }
    return found;
}

static int check_file(const struct site *site, const char *path, struct error *err)
{
    SCOPED(json_release) cJSON *file = NULL;
    const cJSON *stage = NULL;

    if (facts_read(path, &file, err) < 0)
        return -ENOENT;

    const cJSON *hook = json_member(file, "hook"), *when = json_member(file, "when");

    if (site_check_command(site, json_text(hook, "path"),
                           cJSON_GetArrayItem(json_member(hook, "args"), 1), "run", err) < 0)
        return error_result(err);
    cJSON_ArrayForEach(stage, json_member(file, "stages"))
    {
        if (strcmp(cJSON_GetStringValue(stage) ?: "", "createRuntime") == 0 &&
            cJSON_IsTrue(json_member(when, "always")) && cJSON_GetArraySize(when) == 1)
            return 0;
    }
    return error_set(err, EINVAL, "does not call the hook always, at createRuntime");
}

static void check_setup(struct exam *exam)
{
    struct arena *arena = exam->arena;
    const struct toml_strings directories = find_hooks_dirs(arena);
    const char *searched = "", *flaw = NULL;
    struct error err;

    for (size_t i = 0; i < directories.count; i++) {
        SCOPED(globfree) glob_t files = { 0 };

        searched = arena_printf(arena, "%s%s%s", searched, i ? ", " : "", directories.items[i]);
        glob(arena_printf(arena, "%s/*.json", directories.items[i]), 0, NULL, &files);
        for (size_t j = 0; j < files.gl_pathc; j++) {
            const char *path = files.gl_pathv[j];
            const int result = check_file(exam->site, path, &err);

            if (result == 0) {
                exam_note_setup(exam, "podman", true,
                                arena_printf(arena, "%s adds the hook", path));
                return;
            }
            if (result != -ENOENT)
                flaw = arena_printf(arena, "%s %s", path, err.text);
        }
    }
    exam_note_setup(exam, "podman", false,
                    flaw
                        ?: arena_printf(arena, "no file in hooks_dir (%s) calls Picket", searched));
}

static Target *read_summary(struct arena *arena, const cJSON *summary, const cJSON *images)
{
    Target *target = facts_new(arena, json_text(summary, "Id"));
    const cJSON *name = cJSON_GetArrayItem(json_member(summary, "Names"), 0), *image = NULL;
    const char *image_id = json_text(summary, "ImageID");

    facts_set_name(arena, target, cJSON_GetStringValue(name) ?: "");
    facts_set_labels(arena, target, json_member(summary, "Labels"));
    facts_add_image(arena, target, json_text(summary, "Image"), image_id);
    cJSON_ArrayForEach(image, images)
    {
        if (strcmp(json_text(image, "Id"), image_id) != 0)
            continue;
        facts_add_images(arena, target, json_member(image, "Names"));
        facts_add_images(arena, target, json_member(image, "RepoDigests"));
    }
    return target;
}

static int list(struct exam *exam, const char *podman, const char *what, cJSON **out,
                struct error *err)
{
    return bounded_json(exam->arena, (const char *[]){ podman, what, "--format=json", NULL },
                        EXAM_PATIENCE_S, out, err);
}

void exam_podman(struct exam *exam)
{
    const char *podman = bounded_find(exam->arena, "podman");
    SCOPED(json_release) cJSON *containers = NULL;
    SCOPED(json_release) cJSON *images = NULL;
    const cJSON *summary = NULL;
    struct error err;

    if (!podman)
        return;
    check_setup(exam);
    if (list(exam, podman, "ps", &containers, &err) < 0 ||
        (cJSON_GetArraySize(containers) > 0 && list(exam, podman, "images", &images, &err) < 0))
        exam_note_unlisted(exam, "podman", &err);
    cJSON_ArrayForEach(summary, containers)
    {
        exam_note_container(exam, "podman", read_summary(exam->arena, summary, images));
    }
}
