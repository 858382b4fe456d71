/* agent/daemon/status.c: say what this host runs. */
#include "agent/daemon/status.h"

#include <sodium/crypto_hash_sha256.h>
#include <sodium/utils.h>

#include "agent/daemon/run.h"
#include "base/version.h"
#include "sandbox/record.h"

enum { HEX_SIZE = 2 * crypto_hash_sha256_BYTES + 1 };

/* A probe that has failed is not tried again here, since this is asked every second. */
static const char *engine_of(struct daemon *daemon)
{
    const struct proof *proofs = daemon->proofs;

    if (!proofs[PROBE_NETWORK].works)
        return "";
    if (proofs[PROBE_LSM].works)
        return probe_describe(PROBE_LSM)->name;
    if (proofs[PROBE_LANDLOCK].problem.code == 0)
        host_prove(daemon, PROBE_LANDLOCK);
    return proofs[PROBE_LANDLOCK].works ? probe_describe(PROBE_LANDLOCK)->name : "";
}

static FeedStatus *describe_feed(struct arena *arena, struct daemon *daemon,
                                 enum fleet_source source)
{
    if (!fleet_is_configured(daemon->local, source))
        return NULL;

    struct fleet_feed *feed = &daemon->feeds[source];
    FeedStatus *status = RECORD_NEW(arena, FeedStatus, feed_status);

    if (feed->part) {
        status->version = feed->part->version;
        status->sha256 = feed->part->sha256;
        status->source = feed->part->source;
        status->applied_ns = feed->part->time_ns;
    }
    status->contact_ns = feed->contact_ns;
    status->failure_count = feed->failure_count;
    status->problem = feed->problem;
    return status;
}

static bool comes_from(const struct fleet_feed *feed, const NamedPolicy *policy)
{
    for (size_t i = 0; feed->part && i < feed->part->config->n_host_policies; i++)
        if (feed->part->config->host_policies[i] == policy)
            return true;
    return false;
}

static const char *origin_of(const struct daemon *daemon, const NamedPolicy *policy)
{
    if (comes_from(&daemon->feeds[FLEET_BUNDLE], policy))
        return "bundle";
    return comes_from(&daemon->feeds[FLEET_CLUSTER], policy) ? "cluster" : "config";
}

static PolicyStatus *describe_policy(struct arena *arena, const NamedPolicy *policy,
                                     const char *origin)
{
    PolicyStatus *status = RECORD_NEW(arena, PolicyStatus, policy_status);

    status->name = policy->name;
    status->sha256 = policy->sha256;
    status->is_staged = policy->is_staged;
    status->origin = (char *)origin;
    return status;
}

static NamedPolicy *hash_alone(struct arena *arena, const NamedPolicy *policy)
{
    NamedPolicy *bare = RECORD_NEW(arena, NamedPolicy, named_policy);

    bare->sha256 = policy->sha256;
    return bare;
}

/* Paths and line numbers are left out, so that hosts which enforce the same agree. */
static char *hash_config(struct arena *arena, const HostConfig *config)
{
    HostConfig bare = HOST_CONFIG__INIT;
    uint8_t hash[crypto_hash_sha256_BYTES];

    for (size_t i = 0; i < config->n_host_policies; i++)
        ARENA_APPEND(arena, bare.host_policies, bare.n_host_policies,
                     hash_alone(arena, config->host_policies[i]));
    for (size_t i = 0; i < config->n_containers; i++) {
        ContainerRule *rule = arena_copy(arena, config->containers[i], sizeof(*rule));

        rule->origin = "";
        rule->policy = hash_alone(arena, rule->policy);
        ARENA_APPEND(arena, bare.containers, bare.n_containers, rule);
    }

    const ProtobufCBinaryData packed = record_pack(arena, &bare.base);

    crypto_hash_sha256(hash, packed.data, packed.len);
    return sodium_bin2hex(arena_alloc(arena, HEX_SIZE), HEX_SIZE, hash, sizeof(hash));
}

static bool is_visible(const struct run *run, uint32_t viewer_uid)
{
    return run->phase == RUN_RUNNING && run->state->regime &&
           (viewer_uid == 0 || run->state->user->uid == viewer_uid);
}

static HostStatus *describe_host(struct arena *arena, struct daemon *daemon, uint32_t viewer_uid)
{
    const HostConfig *config = daemon->config;
    HostStatus *status = RECORD_NEW(arena, HostStatus, host_status);

    status->host = daemon->host;
    status->version = VERSION;
    status->engine = (char *)engine_of(daemon);
    status->awaited = config->awaited;
    status->bundle = describe_feed(arena, daemon, FLEET_BUNDLE);
    status->cluster = describe_feed(arena, daemon, FLEET_CLUSTER);
    for (size_t i = 0; i < config->n_host_policies; i++)
        ARENA_APPEND(arena, status->host_policies, status->n_host_policies,
                     describe_policy(arena, config->host_policies[i],
                                     origin_of(daemon, config->host_policies[i])));
    for (size_t i = 0; i < config->n_containers; i++)
        ARENA_APPEND(
            arena, status->containers, status->n_containers,
            describe_policy(arena, config->containers[i]->policy, config->containers[i]->origin));
    status->config_sha256 = hash_config(arena, config);
    for (const struct run *run = daemon->runs; run; run = run->next)
        if (is_visible(run, viewer_uid)) {
            status->sandbox_count++;
            status->lagging_count += run->state->lag[0] != '\0';
        }
    return status;
}

HostStatus *status_of_host(struct arena *arena, struct daemon *daemon)
{
    return describe_host(arena, daemon, 0);
}

static SandboxStatus *describe_sandbox(struct arena *arena, const struct run *run)
{
    const SandboxState *state = run->state;
    SandboxStatus *status = RECORD_NEW(arena, SandboxStatus, sandbox_status);

    status->id = state->id;
    status->name = state->name;
    status->owner = state->user->uid;
    status->container = state->foreign ? state->foreign->container : NULL;
    status->policy = state->regime->policy;
    status->policy_sha256 = state->regime->policy_sha256;
    status->host_sha256 = state->regime->host_sha256;
    status->n_host_sha256 = state->regime->n_host_sha256;
    status->engine = (char *)run_engine_name(run);
    status->is_auditing = state->regime->is_auditing;
    status->lag = state->lag;
    return status;
}

void status_serve(struct client *client)
{
    struct arena *arena = &client->arena;
    const uint32_t uid = client->peer.identity->uid;
    HostStatus *status = describe_host(arena, client->daemon, uid);

    for (const struct run *run = client->daemon->runs; run; run = run->next)
        if (is_visible(run, uid))
            ARENA_APPEND(arena, status->sandboxes, status->n_sandboxes,
                         describe_sandbox(arena, run));
    client_dismiss(client, CHANNEL_MESSAGE(HOST_STATUS, host_status, status));
}

void status_serve_host_policies(struct client *client)
{
    const HostConfig *config = client->daemon->config;
    HostConfig reply = HOST_CONFIG__INIT;

    reply.host_policies = config->host_policies;
    reply.n_host_policies = config->n_host_policies;
    reply.awaited = config->awaited;
    client_dismiss(client, CHANNEL_MESSAGE(HOST_POLICIES, host_policies, &reply));
}
