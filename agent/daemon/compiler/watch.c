/* agent/daemon/compiler/watch.c: what the supervisor needs in order to record a sandbox. */
#include "agent/daemon/compiler/watch.h"

#include <string.h>

#include "agent/daemon/compiler/host.h"
#include "audit/mask.h"
#include "audit/shapes.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/environment.h"
#include "sandbox/record.h"

/* `all_came_in` is for a container's own variables and the policy's, which no rule had to pass. */
static void add_secrets(struct arena *arena, const struct policy *policy, char *const *variables,
                        size_t count, bool all_came_in, Watch *watch)
{
    for (size_t i = 0; i < count; i++) {
        const char *equals = strchr(variables[i], '=');
        const size_t length = equals ? (size_t)(equals - variables[i]) : 0;

        if (!equals || strlen(equals + 1) < MASK_SHORTEST ||
            !(environment_passes(policy, arena_strndup(arena, variables[i], length)) ||
              (all_came_in && shapes_is_secret_name(variables[i], length))))
            continue;

        const struct mask_secret found = mask_secret_of(watch->key.data, equals + 1);
        Secret *secret = RECORD_NEW(arena, Secret, secret);

        secret->hash = found.hash;
        secret->length = found.length;
        secret->head = found.head;
        ARENA_APPEND(arena, watch->secrets, watch->n_secrets, secret);
    }
}

Watch *watch_describe(struct arena *arena, const CompileJob *job, const struct policy *policy,
                      const struct compiled_policy *compiled)
{
    Watch *watch = RECORD_NEW(arena, Watch, watch);

    watch->allowed = policy->audit_allowed;
    watch->host_allowed = host_audited_kinds(policy);
    watch->has_paths = policy->audit_paths.count > 0;
    watch->table = (ProtobufCBinaryData){ compiled->watch_table.count * sizeof(uint32_t),
                                          (uint8_t *)compiled->watch_table.cells };
    for (size_t i = 0; i < policy->audit_quiet.count; i++)
        ARENA_APPEND(arena, watch->quiet, watch->n_quiet,
                     (char *)policy->audit_quiet.items[i].written);
    watch->key = (ProtobufCBinaryData){ MASK_KEY_BYTES, arena_alloc(arena, MASK_KEY_BYTES) };
    if (getentropy(watch->key.data, MASK_KEY_BYTES) < 0)
        abort();
    add_secrets(arena, policy, job->spec->environment, job->spec->n_environment, false, watch);
    add_secrets(arena, policy, (char *const *)policy->env_set.items, policy->env_set.count, true,
                watch);
    if (job->site)
        add_secrets(arena, policy, job->site->environment, job->site->n_environment, true, watch);
    return watch;
}

static void put_flags(FILE *out, const char *flag, char *const *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%c%s=%s", '\0', flag, values[i]);
}

ProtobufCBinaryData watch_policy_text(struct arena *arena, const SandboxSpec *spec,
                                      const struct policy *policy)
{
    SCOPED(scope_free) char *bytes = NULL;
    size_t size = 0;
    FILE *out = memory_or_abort(open_memstream(&bytes, &size));
    const struct policy_source files = policy_join(arena, spec->policy_file, policy);

    fwrite(files.text, 1, files.size, out);
    put_flags(out, "--allow-read", spec->allow_read, spec->n_allow_read);
    put_flags(out, "--allow-write", spec->allow_write, spec->n_allow_write);
    put_flags(out, "--allow-net", spec->allow_net, spec->n_allow_net);
    if (spec->mode != MODE_KIND__POLICY_MODE)
        fprintf(out, "%c--mode=%s", '\0', spec->mode == MODE_KIND__AUDIT ? "audit" : "enforce");
    fclose(out);
    return (ProtobufCBinaryData){ size, arena_copy(arena, bytes, size) };
}
