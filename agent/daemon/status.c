/* agent/daemon/status.c: say what this host runs. */
#include "agent/daemon/status.h"

#include <sys/param.h>

#include "agent/daemon/run.h"
#include "agent/daemon/status_policies.h"
#include "base/version.h"
#include "sandbox/record.h"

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

static bool is_visible(const struct run *run, uint32_t viewer_uid)
{
    return run->phase == RUN_RUNNING && run->state->regime &&
           (viewer_uid == 0 || run->state->user->uid == viewer_uid);
}

static HostStatus *describe_host(struct arena *arena, struct daemon *daemon, uint32_t viewer_uid)
{
    HostStatus *status = RECORD_NEW(arena, HostStatus, host_status);

    status->host = daemon->host;
    status->version = VERSION;
    status->engine = (char *)engine_of(daemon);
    status->awaited = daemon->config->awaited;
    status->bundle = describe_feed(arena, daemon, FLEET_BUNDLE);
    status->cluster = describe_feed(arena, daemon, FLEET_CLUSTER);
    status_policies_add(arena, daemon, status);
    for (const struct run *run = daemon->runs; run; run = run->next)
        if (is_visible(run, viewer_uid)) {
            status->sandbox_count++;
            status->lagging_count += run->state->lag[0] != '\0';
        }
    return status;
}

static void cut_feed(struct arena *arena, FeedStatus *feed)
{
    if (!feed)
        return;
    feed->source = arena_strndup(arena, feed->source, STATUS_BRIEF_TEXT_BYTES);
    feed->problem = arena_strndup(arena, feed->problem, STATUS_BRIEF_TEXT_BYTES);
}

static void cut_policies(struct arena *arena, PolicyStatus **policies, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        policies[i]->name = arena_strndup(arena, policies[i]->name, STATUS_BRIEF_NAME_BYTES);
        policies[i]->problem = arena_strndup(arena, policies[i]->problem, STATUS_BRIEF_NAME_BYTES);
    }
}

HostStatus *status_in_brief(struct arena *arena, struct daemon *daemon)
{
    HostStatus *status = describe_host(arena, daemon, 0);

    status->awaited = arena_strndup(arena, status->awaited, STATUS_BRIEF_TEXT_BYTES);
    status->n_container_policies = MIN(status->n_container_policies, STATUS_BRIEF_POLICIES);
    cut_policies(arena, status->host_policies, status->n_host_policies);
    cut_policies(arena, status->container_policies, status->n_container_policies);
    cut_feed(arena, status->bundle);
    cut_feed(arena, status->cluster);
    return status;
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
