/* agent/daemon/compiler/compile.c: from a client's request to a table and a plan. */
#include <fcntl.h>
#include <sodium.h>
#include <string.h>

#include "agent/daemon/compiler/compile.h"
#include "agent/daemon/compiler/weaker.h"
#include "agent/daemon/regime.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "engine/plan.h"
#include "policy/environment.h"
#include "sandbox/layout.h"
#include "sandbox/record.h"

/* Masking "1" or "on" would garble a command line, and hide no secret. */
enum { SHORTEST_SECRET = 4 };

#define WORDS(message, field)                                                                      \
    ((struct policy_words){ (const char **)(message)->field, (message)->n_##field })

static int load(struct arena *arena, const SandboxSpec *spec, struct policy *out, struct error *err)
{
    struct policy_source *sources = arena_alloc(arena, spec->n_sources * sizeof(*sources));

    if (spec->n_argv == 0 || spec->directory[0] != '/' || spec->workspace[0] != '/' ||
        (spec->events_file[0] && spec->events_file[0] != '/'))
        return error_set(err, EINVAL, "the request needs a command, and absolute paths");
    for (size_t i = 0; i < spec->n_sources; i++) {
        const PolicySource *source = spec->sources[i];

        sources[i] = (struct policy_source){ source->name, source->path,
                                             arena_copy(arena, source->text.data, source->text.len),
                                             source->text.len };
    }

    const struct policy_request request = {
        .file = spec->policy_file[0] ? spec->policy_file : NULL,
        .directory = spec->directory,
        .workspace = spec->workspace,
        .environment = WORDS(spec, environment),
        .allow_read = WORDS(spec, allow_read),
        .allow_write = WORDS(spec, allow_write),
        .allow_net = WORDS(spec, allow_net),
        .from_sources = true,
        .sources = sources,
        .source_count = spec->n_sources,
    };

    return policy_load(arena, &request, out, err);
}

/* A flag may ask for more than the policy does, and never for less. */
static int choose_engine(const CompileJob *job, const struct policy *policy, EngineKind *out,
                         struct error *err)
{
    const EngineKind flag = job->spec->engine;
    const bool needs_lsm = flag == ENGINE_KIND__LSM || policy->engine == POLICY_ENGINE_LSM;
    const bool wants_landlock =
        flag == ENGINE_KIND__LANDLOCK || (policy->engine == POLICY_ENGINE_LANDLOCK && !needs_lsm);

    if (needs_lsm && wants_landlock)
        return error_set(err, EINVAL,
                         "the policy says isolation.engine: lsm, which --engine landlock cannot "
                         "lower; leave the flag out");
    if (needs_lsm && job->lsm_problem[0])
        return error_set(err, ENOTSUP,
                         "the lsm engine was asked for, and does not work on this host: %s",
                         job->lsm_problem);
    *out = wants_landlock || job->lsm_problem[0] ? ENGINE_KIND__LANDLOCK : ENGINE_KIND__LSM;
    return 0;
}

static void hash_flags(crypto_hash_sha256_state *state, const char *flag,
                       struct policy_words values)
{
    for (size_t i = 0; i < values.count; i++) {
        crypto_hash_sha256_update(state, (const uint8_t *)"", 1);
        crypto_hash_sha256_update(state, (const uint8_t *)flag, strlen(flag));
        crypto_hash_sha256_update(state, (const uint8_t *)values.items[i], strlen(values.items[i]));
    }
}

/* For one file and no flags, it is what sha256sum prints. */
static char *hash_policy(struct arena *arena, const SandboxSpec *spec, const struct policy *policy)
{
    crypto_hash_sha256_state state;
    uint8_t hash[crypto_hash_sha256_BYTES];

    crypto_hash_sha256_init(&state);
    for (size_t i = 0; i < policy->source_count; i++) {
        crypto_hash_sha256_update(&state, (const uint8_t *)"", i > 0);
        crypto_hash_sha256_update(&state, (const uint8_t *)policy->sources[i].text,
                                  policy->sources[i].size);
    }
    hash_flags(&state, "--allow-read=", WORDS(spec, allow_read));
    hash_flags(&state, "--allow-write=", WORDS(spec, allow_write));
    hash_flags(&state, "--allow-net=", WORDS(spec, allow_net));
    crypto_hash_sha256_final(&state, hash);
    return sodium_bin2hex(arena_alloc(arena, 2 * sizeof(hash) + 1), 2 * sizeof(hash) + 1, hash,
                          sizeof(hash));
}

static Regime *describe(struct arena *arena, const SandboxSpec *spec, const struct policy *policy,
                        const struct compiled_policy *compiled)
{
    Regime *regime = RECORD_NEW(arena, Regime, regime);

    regime->policy = (char *)policy->name;
    regime->policy_sha256 = hash_policy(arena, spec, policy);
    regime->resources = RECORD_NEW(arena, Resources, resources);
    regime->resources->cpu_milli = policy->resources.cpu_milli;
    regime->resources->memory_bytes = policy->resources.memory_bytes;
    regime->resources->pids = policy->resources.pids;
    regime->resources->timeout_ms = spec->timeout_ms ?: policy->resources.timeout_ms;
    for (size_t i = 0; i < compiled->label_count; i++) {
        RuleLabel *label = RECORD_NEW(arena, RuleLabel, rule_label);

        label->rule = (char *)compiled->labels[i].rule;
        label->reason = (char *)compiled->labels[i].reason;
        ARENA_APPEND(arena, regime->labels, regime->n_labels, label);
    }
    regime_put_names(arena, regime, &compiled->names);
    return regime;
}

static char *mask(struct arena *arena, const char *word, const char *secret)
{
    char *masked = arena_alloc(arena, strlen(word) + 1), *end = masked;

    for (const char *found; (found = strstr(word, secret)); word = found + strlen(secret))
        end = stpcpy(mempcpy(end, word, (size_t)(found - word)), "***");
    memcpy(end, word, strlen(word) + 1);
    return masked;
}

static char **masked_argv(struct arena *arena, const SandboxSpec *spec, const struct policy *policy)
{
    char **argv = arena_copy(arena, spec->argv, spec->n_argv * sizeof(*argv));

    for (size_t i = 0; i < spec->n_environment; i++) {
        const char *entry = spec->environment[i], *equals = strchr(entry, '=');

        if (!equals || strlen(equals + 1) < SHORTEST_SECRET ||
            !environment_passes(policy, arena_strndup(arena, entry, (size_t)(equals - entry))))
            continue;
        for (size_t j = 0; j < spec->n_argv; j++)
            if (strstr(argv[j], equals + 1))
                argv[j] = mask(arena, argv[j], equals + 1);
    }
    return argv;
}

int compile_job(struct arena *arena, const CompileJob *job, Compiled *out, struct error *err)
{
    const SandboxSpec *spec = job->spec;
    SCOPED(scope_close) const int root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct compiled_policy compiled;
    struct policy policy;
    EngineKind engine;
    bool scan_fell_short = false;

    if (root_fd < 0)
        return error_set(err, errno, "cannot open /: %m");
    if (load(arena, spec, &policy, err) < 0 || choose_engine(job, &policy, &engine, err) < 0)
        return error_result(err);

    const struct compile_site site = {
        .root_fd = root_fd,
        .workspace = spec->workspace,
        .directory =
            path_is_within(spec->directory, spec->workspace) ? spec->directory : spec->workspace,
        .environment = WORDS(spec, environment),
        .command = spec->argv[0],
        .events_file = spec->events_file[0] ? spec->events_file : NULL,
        .picket_dirs = WORDS(job, picket_dirs),
        .inside_dir = LAYOUT_INSIDE,
    };
    const struct plan_request request = { &policy, &compiled, &site, job->sandbox,
                                          engine == ENGINE_KIND__LANDLOCK };

    if (policy_compile(arena, &policy, &site, &compiled, err) < 0)
        return error_result(err);
    out->regime = describe(arena, spec, &policy, &compiled);
    out->regime->engine = engine;
    out->plan = plan_build(arena, &request, &scan_fell_short);
    out->plan->argv = spec->argv;
    out->plan->n_argv = out->n_logged_argv = spec->n_argv;
    out->plan->timeout_ms = out->regime->resources->timeout_ms;
    out->logged_argv = masked_argv(arena, spec, &policy);
    out->table = (ProtobufCBinaryData){ compiled.table.count * sizeof(uint32_t),
                                        (uint8_t *)compiled.table.cells };
    out->exec_listed = compiled.layer.exec_listed;
    return weaker_settle(arena, job, &request, scan_fell_short, out, err);
}
