/* agent/hook/bundle.c: what an OCI runtime tells a hook. */
#include "agent/hook/bundle.h"

#include <string.h>

#include "agent/hook/facts.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"

#define CAPABILITY_PREFIX "CAP_"

/* In the kernel's order. */
static const char *const capabilities[] = { "CHOWN",
                                            "DAC_OVERRIDE",
                                            "DAC_READ_SEARCH",
                                            "FOWNER",
                                            "FSETID",
                                            "KILL",
                                            "SETGID",
                                            "SETUID",
                                            "SETPCAP",
                                            "LINUX_IMMUTABLE",
                                            "NET_BIND_SERVICE",
                                            "NET_BROADCAST",
                                            "NET_ADMIN",
                                            "NET_RAW",
                                            "IPC_LOCK",
                                            "IPC_OWNER",
                                            "SYS_MODULE",
                                            "SYS_RAWIO",
                                            "SYS_CHROOT",
                                            "SYS_PTRACE",
                                            "SYS_PACCT",
                                            "SYS_ADMIN",
                                            "SYS_BOOT",
                                            "SYS_NICE",
                                            "SYS_RESOURCE",
                                            "SYS_TIME",
                                            "SYS_TTY_CONFIG",
                                            "MKNOD",
                                            "LEASE",
                                            "AUDIT_WRITE",
                                            "AUDIT_CONTROL",
                                            "SETFCAP",
                                            "MAC_OVERRIDE",
                                            "MAC_ADMIN",
                                            "SYSLOG",
                                            "WAKE_ALARM",
                                            "BLOCK_SUSPEND",
                                            "AUDIT_READ",
                                            "PERFMON",
                                            "BPF",
                                            "CHECKPOINT_RESTORE" };

/* A name that we do not know may be any of those that we do not. */
static uint64_t capability_bits(const char *name)
{
    if (strncasecmp(name, CAPABILITY_PREFIX, strlen(CAPABILITY_PREFIX)) == 0)
        name += strlen(CAPABILITY_PREFIX);
    for (size_t i = 0; i < COUNT_OF(capabilities); i++)
        if (strcasecmp(name, capabilities[i]) == 0)
            return UINT64_C(1) << i;
    return UINT64_MAX << COUNT_OF(capabilities);
}

/* Engines leave an empty set out, so only the lack of all of them means no restriction. */
static uint64_t bounding_set(const cJSON *sets)
{
    uint64_t mask = cJSON_IsObject(sets) ? 0 : UINT64_MAX;
    const cJSON *name = NULL;

    cJSON_ArrayForEach(name, json_member(sets, "bounding"))
    {
        mask |= capability_bits(cJSON_GetStringValue(name) ?: "");
    }
    return mask;
}

static double host_uid(const cJSON *config)
{
    const double uid = json_number(json_member(json_member(config, "process"), "user"), "uid");
    const cJSON *range = NULL;

    cJSON_ArrayForEach(range, json_member(json_member(config, "linux"), "uidMappings"))
    {
        const double offset = uid - json_number(range, "containerID");

        if (offset >= 0 && offset < json_number(range, "size"))
            return json_number(range, "hostID") + offset;
    }
    return uid;
}

static int read_config(struct arena *arena, const struct bundle *bundle, struct error *err)
{
    const cJSON *process = json_member(bundle->config, "process");
    const char *root = json_text(json_member(bundle->config, "root"), "path");
    const double uid = host_uid(bundle->config);
    Target *target = bundle->target;

    if (!root[0] || uid < 0 || uid > UINT32_MAX)
        return error_set(err, EINVAL, "%s/config.json has no root.path, or a user that cannot be",
                         bundle->directory);
    target->root = path_join(arena, bundle->directory, root);
    target->uid = (uint32_t)uid;
    target->capabilities = bounding_set(json_member(process, "capabilities"));
    facts_add_words(arena, &target->environment, &target->n_environment,
                    json_member(process, "env"));
    facts_add_words(arena, &target->argv, &target->n_argv, json_member(process, "args"));
    return 0;
}

int bundle_read(struct arena *arena, const char *state, struct bundle *out, struct error *err)
{
    SCOPED(json_release) cJSON *given = cJSON_Parse(state);
    SCOPED(bundle_release)
    struct bundle bundle = { .directory = arena_strdup(arena, json_text(given, "bundle")),
                             .target = facts_new(arena, json_text(given, "id")) };
    const double pid = json_number(given, "pid");

    if (!bundle.target->container->id[0] || bundle.directory[0] != '/' || pid <= 1 ||
        pid > INT32_MAX)
        return error_set(err, EINVAL,
                         "stdin is not a container's state, with its id, bundle and pid on the "
                         "host; `picket hook run` is a hook for the createRuntime stage");
    bundle.target->pid = (int32_t)pid;
    if (facts_read(path_join(arena, bundle.directory, "config.json"), &bundle.config, err) < 0 ||
        read_config(arena, &bundle, err) < 0)
        return error_result(err);
    *out = MOVE(bundle, (struct bundle){ 0 });
    return 0;
}

void bundle_release(struct bundle *bundle)
{
    cJSON_Delete(MOVE(bundle->config, NULL));
}
