/* tests/fuzz/host_fuzz.c: any bytes as what a host, its container engines and its cluster supply.
 *
 * The first line's first letter picks the reader, and a form feed parts its two inputs. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/daemon/kubernetes/pods.h"
#include "agent/daemon/kubernetes/rule.h"
#include "agent/hook/bundle.h"
#include "agent/hook/cri.h"
#include "agent/hook/toml.h"
#include "base/error.h"
#include "base/file.h"
#include "base/scope.h"
#include "config/config.h"
#include "config/trust.h"
#include "policy/mounts.h"
#include "sandbox/layout.h"
#include "sandbox/match.h"
#include "sandbox/record.h"

#define CONFIG_DIR "/dev/null" /* what is beneath it is not missing, and is no real file */

static const char *first, *second;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int __wrap_open(const char *path, int flags, ...);

/* ---- Stand-ins: the root is empty, and any file that an input names holds the second part ---- */

int trust_check(const char *path, struct error *err)
{
    (void)path;
    (void)err;
    return 0;
}

int file_read(struct arena *arena, int dir_fd, const char *path, size_t limit, char **out,
              size_t *out_size)
{
    (void)dir_fd;
    (void)limit;
    *out = arena_strdup(arena, strcmp(path, CONFIG_DIR "/" CONFIG_FILE_NAME) == 0 ? first : second);
    if (out_size)
        *out_size = strlen(*out);
    return 0;
}

int __wrap_open(const char *path, int flags, ...)
{
    static int empty_fd = -1;
    char name[] = "/tmp/picket-fuzz.XXXXXX";

    (void)path;
    if (empty_fd < 0 &&
        (!mkdtemp(name) || (empty_fd = openat(AT_FDCWD, name, O_PATH)) < 0 || rmdir(name) < 0))
        abort();
    if (flags & O_DIRECTORY)
        return dup(empty_fd);

    const int fd = memfd_create("file", 0);

    if (pwrite(fd, second, strlen(second), 0) < 0)
        abort();
    return fd;
}

/* ---- The readers ---- */

/* What a reader makes goes to picketd as a message. */
static void *as_sent(struct arena *arena, const ProtobufCMessage *message)
{
    return memory_or_abort(record_copy(arena, message));
}

static void read_config(struct arena *arena)
{
    const struct layout layout = { .config_dir = CONFIG_DIR,
                                   .data_dir = CONFIG_DIR "/data",
                                   .run_dir = CONFIG_DIR "/run" };
    HostConfig *config = NULL;
    Exports *exports = NULL;
    struct error err;

    if (config_load_with_exports(arena, &layout, &config, &exports, &err) < 0) {
        if (strchr(err.text, '\x1b'))
            abort();
        return;
    }
    as_sent(arena, &exports->base);
    match_fingerprint(as_sent(arena, &config->base));
}

/* The hook's input, and its config.json. */
static void read_hook(struct arena *arena)
{
    SCOPED(bundle_release) struct bundle bundle = { 0 };
    struct error err;

    if (bundle_read(arena, first, &bundle, &err) < 0)
        return;
    cri_tell(arena, &bundle, &err);
    if (((Target *)as_sent(arena, &bundle.target->base))->pid <= 1)
        abort();
}

/* A PicketPolicy, and a pod to match it with. */
static void read_objects(struct arena *arena)
{
    SCOPED(json_release) cJSON *object = cJSON_Parse(first);
    SCOPED(json_release) cJSON *pod = cJSON_Parse(second);
    ContainerRule *rule = as_sent(arena, &rule_from_object(arena, object)->base);
    const PodNote *note = as_sent(arena, &pods_note_of(arena, pod)->base);
    const HostConfig config = { .n_containers = 1,
                                .containers = &rule,
                                .cluster = RECORD_NEW(arena, ClusterSource, cluster_source) };
    Target *target = RECORD_NEW(arena, Target, target);
    const ContainerRule *found = NULL;

    target->container = RECORD_NEW(arena, Container, container);
    target->container->pod_namespace = arena_strdup(arena, "ml");
    target->pod = note->pod;
    if (match_container(&config, target, &found) != MATCH_NONE && found != rule)
        abort();
    if (rule->pod->problem[0] && rule->pod->policy_generation != 0)
        abort();
}

/* An engine's TOML, and mountinfo. */
static void read_lines(struct arena *arena)
{
    struct toml_strings strings;

    for (const char *rest = first, *before = rest; toml_next(arena, &rest, "path", &strings);
         before = rest)
        if (rest <= before)
            abort();
    mounts_read(arena, -1, -1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    char *rest = arena_strndup(&arena, (const char *)data, size);
    const char kind = strsep(&rest, "\n")[0];

    first = arena_strdup(&arena, strsep(&rest, "\f") ?: "");
    second = arena_strdup(&arena, rest ?: "");
    (kind == 'c'   ? read_config
     : kind == 'h' ? read_hook
     : kind == 'k' ? read_objects
                   : read_lines)(&arena);
    return 0;
}
