/* agent/hook/podman.c: what Podman tells of a container that is starting. */
#include "agent/hook/podman.h"

#include <argz.h>
#include <fcntl.h>
#include <string.h>

#include "agent/hook/bounded.h"
#include "agent/hook/bundle.h"
#include "agent/hook/facts.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"

#define STORE_SUFFIX "-containers"
#define PARENT_FIELD "\nPPid:"

enum { MAX_PROC_FILE = 1 << 20, MAX_ANCESTORS = 4, PATIENCE_S = 60, DECIMAL = 10 };

/* The bundle is <driver>-containers/<id>/userdata. CRI-O's lie where there is no such list. */
static const char *store_of(struct arena *arena, const struct bundle *bundle)
{
    return path_parent(arena, path_parent(arena, bundle->directory));
}

static const char *const container_lists[] = { "containers.json", "volatile-containers.json" };

static cJSON *find_entry(const char *path, const char *id)
{
    SCOPED(json_release) cJSON *list = NULL;
    cJSON *entry = NULL;
    struct error ignored;

    facts_read(path, &list, &ignored);
    cJSON_ArrayForEach(entry, list)
    {
        if (strcmp(json_text(entry, "id"), id) == 0)
            return cJSON_DetachItemViaPointer(list, entry);
    }
    return NULL;
}

static const char *read_proc(struct arena *arena, long pid, const char *name, size_t *out_size)
{
    char *bytes = NULL;

    *out_size = 0;
    file_read(arena, AT_FDCWD, arena_printf(arena, "/proc/%ld/%s", pid, name), MAX_PROC_FILE,
              &bytes, out_size);
    return bytes ?: "";
}

/* conmon is to run `podman OPTIONS container cleanup` in the end, and those options name the
 * storage and the database that hold this container. */
struct conmon {
    long pid;
    const char **argv;
    size_t count;
};

static bool read_exit_command(struct arena *arena, struct conmon *conmon)
{
    size_t size;
    const char *words = read_proc(arena, conmon->pid, "cmdline", &size), *before = "";

    for (const char *word = NULL; (word = argz_next(words, size, word)); before = word) {
        if (strcmp(before, conmon->count ? "--exit-command-arg" : "--exit-command") != 0)
            continue;
        if (conmon->count > 1 && strcmp(word, "cleanup") == 0 &&
            strcmp(conmon->argv[conmon->count - 1], "container") == 0) {
            conmon->count--;
            return true;
        }
        ARENA_APPEND(arena, conmon->argv, conmon->count, word);
    }
    return false;
}

static bool find_conmon(struct arena *arena, struct conmon *out)
{
    long pid = getppid();
    size_t size;

    for (int i = 0; i < MAX_ANCESTORS && pid > 1; i++) {
        *out = (struct conmon){ .pid = pid };
        if (read_exit_command(arena, out))
            return true;

        const char *parent = strstr(read_proc(arena, pid, "status", &size), PARENT_FIELD);

        pid = parent ? strtol(parent + strlen(PARENT_FIELD), NULL, DECIMAL) : 0;
    }
    return false;
}

bool podman_made(struct arena *arena, const struct bundle *bundle)
{
    const char *store = store_of(arena, bundle);
    struct conmon conmon;

    return access(path_join(arena, store, container_lists[0]), F_OK) == 0 ||
           find_conmon(arena, &conmon);
}

static void add_digests(struct arena *arena, Target *target, const char *name, const cJSON *image)
{
    const char *tag = strpbrk(basename(name), ":@") ?: strchr(name, '\0');
    const cJSON *digest = NULL;

    cJSON_ArrayForEach(digest, json_member(image, "big-data-digests"))
    {
        if (digest->string && cJSON_IsString(digest) &&
            text_starts_with(digest->string, "manifest"))
            facts_add_image(
                arena, target,
                arena_printf(arena, "%.*s@%s", (int)(tag - name), name, digest->valuestring), "");
    }
}

int podman_tell(struct arena *arena, const struct bundle *bundle, struct error *err)
{
    const char *store = store_of(arena, bundle), *suffix = strstr(basename(store), STORE_SUFFIX);
    Target *target = bundle->target;
    SCOPED(json_release) cJSON *entry = NULL;
    const cJSON *name = NULL;

    for (size_t i = 0; !entry && i < COUNT_OF(container_lists); i++)
        entry = find_entry(path_join(arena, store, container_lists[i]), target->container->id);
    if (!entry || !suffix)
        return error_set(err, ENOENT, "Podman's storage at %s does not list it", store);

    const char *image_id = json_text(entry, "image");
    SCOPED(json_release) cJSON *metadata = cJSON_Parse(json_text(entry, "metadata"));
    SCOPED(json_release)
    cJSON *image = find_entry(
        arena_printf(arena, "%.*s-images/images.json", (int)(suffix - store), store), image_id);

    name = cJSON_GetArrayItem(json_member(entry, "names"), 0);
    facts_set_name(arena, target, cJSON_GetStringValue(name) ?: "");
    facts_add_image(arena, target, json_text(metadata, "image-name"), image_id);
    facts_add_images(arena, target, json_member(image, "names"));
    cJSON_ArrayForEach(name, json_member(image, "names"))
    {
        if (cJSON_IsString(name))
            add_digests(arena, target, name->valuestring, image);
    }
    if (target->n_images > 0)
        return 0;
    target->container->image = arena_strdup(arena, image_id);
    return error_set(err, ENODATA, "it has no image, or one with no name");
}

/* crun gives a hook no environment, and Podman finds its configuration by these. */
static void take_environment(struct arena *arena, long pid)
{
    static const char *const prefixes[] = { "CONTAINERS_", "_CONTAINERS_", "XDG_",
                                            "HOME=", "PATH=" };
    size_t size;
    const char *words = read_proc(arena, pid, "environ", &size);

    for (const char *word = NULL; (word = argz_next(words, size, word));) {
        const char *equals = strchr(word, '=');

        for (size_t i = 0; equals && i < COUNT_OF(prefixes); i++)
            if (text_starts_with(word, prefixes[i]))
                setenv(arena_strndup(arena, word, (size_t)(equals - word)), equals + 1, 1);
    }
}

int podman_tell_labels(struct arena *arena, const struct bundle *bundle, struct error *err)
{
    /* Unlike inspect and ps, it takes no lock. */
    const char *const command[] = { "generate", "spec", bundle->target->container->id, NULL };
    SCOPED(json_release) cJSON *spec = NULL;
    struct conmon conmon;

    if (!find_conmon(arena, &conmon))
        return error_set(err, ESRCH, "the Podman that knows its labels is not found");
    for (size_t i = 0; i < COUNT_OF(command); i++)
        ARENA_APPEND(arena, conmon.argv, conmon.count, command[i]);
    take_environment(arena, conmon.pid);
    if (bounded_json(arena, conmon.argv, PATIENCE_S, &spec, err) < 0)
        return error_within(err, "Podman does not tell its labels");
    /* No labels and no key for them look the same, so the rest must be as expected. */
    if (!json_text(spec, "name")[0])
        return error_set(err, EBADMSG, "`podman generate spec` does not describe it");
    facts_set_labels(arena, bundle->target, json_member(spec, "labels"));
    return 0;
}
