/* agent/hook/setup.c: print what makes each container engine call the hook. */
#include "agent/hook/setup.h"

#include <ctype.h>
#include <string.h>

#include "agent/hook/bounded.h"
#include "agent/hook/site.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "providers/docker/api.h"

#define RUNTIME_NAME "picket"

enum { CTR_PATIENCE_S = 60 };

static const char docker_steps[] =
    "Merge this into /etc/docker/daemon.json, and run `systemctl reload docker`.\n"
    "It misses containers that were created before, even when they restart; those that ask for\n"
    "another runtime, as with `--runtime runc`; and the steps of a BuildKit build.\n";

static const char podman_steps[] =
    "Save this as /etc/containers/oci/hooks.d/picket.json, and put these lines in\n"
    "/etc/containers/containers.conf.d/picket.conf:\n"
    "    [engine]\n"
    "    hooks_dir = [\"/usr/share/containers/oci/hooks.d\", \"/etc/containers/oci/hooks.d\"]\n"
    "CRI-O takes the same file, in its own hooks_dir.\n"
    "It misses containers that are running already, and those started with another --hooks-dir.\n"
    "A rootless container cannot be covered, so one that matches is refused, unless its user "
    "turns the hook off.\n";

static const char containerd_steps[] =
    "Save what `picket hook setup containerd` prints, which is `ctr oci spec` with this hook, as\n"
    "/etc/containerd/picket-spec.json. Then name it for each runtime in\n"
    "/etc/containerd/config.toml, and restart containerd:\n"
    "    [plugins.\"io.containerd.grpc.v1.cri\".containerd.runtimes.runc]\n"
    "      runtime_type = \"io.containerd.runc.v2\"\n"
    "      base_runtime_spec = \"/etc/containerd/picket-spec.json\"\n"
    "From containerd 2.0 the plugin is \"io.containerd.cri.v1.runtime\".\n"
    "It misses containers that were created before, each pod's pause container, and all that do\n"
    "not come through Kubernetes, such as ctr's and nerdctl's. containerd tells no labels, so a\n"
    "container that only labels could rule out of an entry is refused.\n";

static cJSON *add(cJSON *object, const char *key, cJSON *value)
{
    cJSON_AddItemToObjectCS(object, key, memory_or_abort(value));
    return value;
}

static cJSON *hook_entry(const struct site *site)
{
    static const char *const command[] = { "picket", "hook", "run" };
    cJSON *hook = memory_or_abort(cJSON_CreateObject());

    add(hook, "path", cJSON_CreateString(site->picket));
    site_add_options(site, add(hook, "args", cJSON_CreateStringArray(command, COUNT_OF(command))));
    return hook;
}

/* dockerd pastes a runtime's path and arguments into a shell script, with no quotes. */
static int check_plain(const char *word, struct error *err)
{
    for (const char *at = word; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("/._-+:@,=%", *at))
            return error_set(err, EINVAL,
                             "dockerd cannot pass '%s' to a runtime; use a path with no spaces or "
                             "special characters",
                             word);
    return 0;
}

static int fill_docker(struct arena *arena, const struct site *site, cJSON **file,
                       struct error *err)
{
    const char *runc = bounded_find(arena, "runc") ?: "runc", *given = getenv("DOCKER_HOST");
    const char *host = given && given[0] ? given : DOCKER_USUAL_HOST;
    const char *const command[] = { "hook", "runtime", "--runtime", runc, "--docker", host };

    if (check_plain(site->picket, err) < 0 || check_plain(site->root, err) < 0 ||
        check_plain(runc, err) < 0 || check_plain(host, err) < 0)
        return error_result(err);
    add(*file, "default-runtime", cJSON_CreateString(RUNTIME_NAME));

    cJSON *runtime =
        add(add(*file, "runtimes", cJSON_CreateObject()), RUNTIME_NAME, cJSON_CreateObject());

    add(runtime, "path", cJSON_CreateString(site->picket));

    cJSON *words = add(runtime, "runtimeArgs", cJSON_CreateStringArray(command, COUNT_OF(command)));

    site_add_options(site, words);
    cJSON_AddItemToArray(words, memory_or_abort(cJSON_CreateString("--")));
    return 0;
}

static int fill_podman(struct arena *arena, const struct site *site, cJSON **file,
                       struct error *err)
{
    (void)arena, (void)err;
    add(*file, "version", cJSON_CreateString("1.0.0"));
    add(*file, "hook", hook_entry(site));
    add(add(*file, "when", cJSON_CreateObject()), "always", cJSON_CreateTrue());
    add(*file, "stages", cJSON_CreateStringArray((const char *[]){ "createRuntime" }, 1));
    return 0;
}

static int fill_containerd(struct arena *arena, const struct site *site, cJSON **file,
                           struct error *err)
{
    /* The overview must not need a containerd, so it shows only what is added. */
    if (site->operand) {
        cJSON_Delete(MOVE(*file, NULL));
        if (bounded_json(arena, (const char *[]){ "ctr", "oci", "spec", NULL }, CTR_PATIENCE_S,
                         file, err) < 0)
            return error_within(err, "cannot get containerd's default from `ctr oci spec`");
    }
    /* Without a base, a pod's containers do not get its limit of 1,024 open files. */
    cJSON_DeleteItemFromObjectCaseSensitive(json_member(*file, "process"), "rlimits");
    cJSON_AddItemToArray(
        add(add(*file, "hooks", cJSON_CreateObject()), "createRuntime", cJSON_CreateArray()),
        hook_entry(site));
    return 0;
}

static const struct engine {
    const char *name, *steps;
    int (*fill)(struct arena *arena, const struct site *site, cJSON **file, struct error *err);
} engines[] = {
    { "docker", docker_steps, fill_docker },
    { "podman", podman_steps, fill_podman },
    { "containerd", containerd_steps, fill_containerd },
};

static int print_engine(struct arena *arena, const struct site *site, const struct engine *engine,
                        struct error *err)
{
    SCOPED(json_release) cJSON *file = memory_or_abort(cJSON_CreateObject());

    if (engine->fill(arena, site, &file, err) < 0)
        return error_result(err);

    SCOPED(scope_free) char *text = memory_or_abort(cJSON_Print(file));

    if (!site->operand)
        printf("%s== %s ==\n\n", engine == engines ? "" : "\n", engine->name);
    puts(text);
    fflush(stdout);
    fprintf(site->operand ? stderr : stdout, "\n%s", engine->steps);
    return 0;
}

int setup_print(struct arena *arena, const struct site *site, struct error *err)
{
    bool is_known = false;

    for (const struct engine *engine = engines; engine < engines + COUNT_OF(engines); engine++) {
        if (site->operand && strcmp(site->operand, engine->name) != 0)
            continue;
        is_known = true;
        if (print_engine(arena, site, engine, err) < 0)
            return error_result(err);
    }
    if (!is_known)
        return error_set(err, EINVAL,
                         "there is no set-up for '%s'; use docker, podman or containerd",
                         site->operand);
    fputs("\nKeep picketd running: the hook never starts one. `picket doctor` checks the set-up.\n",
          site->operand ? stderr : stdout);
    return 0;
}
