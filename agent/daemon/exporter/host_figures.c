/* agent/daemon/exporter/host_figures.c: a host's status, in the terms of its metrics. */
#include "agent/daemon/exporter/host_figures.h"

#include "base/arena.h"
#include "base/clock.h"
#include "protocol/status_json.h"

static struct metrics_policy policy_of(const char *role, const PolicyStatus *policy)
{
    return (struct metrics_policy){ role, policy->name, policy->sha256,
                                    status_mode_name(policy->is_staged), policy->from };
}

static struct metrics_source source_of(const char *name, const FeedStatus *feed)
{
    return (struct metrics_source){ .name = name,
                                    .up = !feed->problem[0],
                                    .applied_s = feed->applied_ns / CLOCK_NS_PER_S,
                                    .contact_s = feed->contact_ns / CLOCK_NS_PER_S,
                                    .failures = feed->failure_count };
}

struct metrics_host *host_figures_of(struct arena *arena, const HostStatus *status)
{
    struct metrics_host *host = ARENA_NEW(arena, struct metrics_host);
    struct metrics_policy *policies = NULL;
    struct metrics_source *sources = NULL;

    *host = (struct metrics_host){ .version = status->version,
                                   .engine = status->engine,
                                   .config_sha256 = status->config_sha256,
                                   .container_policy_count = status->container_policy_count,
                                   .refused_count = status->refused_count,
                                   .unenforceable_count = status->unenforceable_count,
                                   .lagging_count = status->lagging_count,
                                   .is_waiting = status->awaited[0] != '\0' };
    for (size_t i = 0; i < status->n_host_policies; i++)
        ARENA_APPEND(arena, policies, host->policy_count,
                     policy_of("host", status->host_policies[i]));
    for (size_t i = 0; i < status->n_container_policies; i++)
        ARENA_APPEND(arena, policies, host->policy_count,
                     policy_of("container", status->container_policies[i]));
    if (status->bundle) {
        host->bundle_version = status->bundle->version;
        host->bundle_sha256 = status->bundle->sha256;
        ARENA_APPEND(arena, sources, host->source_count, source_of("bundle", status->bundle));
    }
    if (status->cluster)
        ARENA_APPEND(arena, sources, host->source_count, source_of("cluster", status->cluster));
    host->policies = policies;
    host->sources = sources;
    return host;
}
