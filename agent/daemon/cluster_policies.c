/* agent/daemon/cluster_policies.c: put the cluster's policies in force, and log what changed. */
#include <inttypes.h>
#include <string.h>

#include "agent/daemon/cluster_state.h"
#include "agent/daemon/fleet.h"
#include "agent/daemon/journal.h"
#include "base/scope.h"
#include "base/text.h"
#include "sandbox/record.h"

/* By uid: an object that was deleted and made again has no past. */
static const ContainerRule *counterpart(const HostConfig *config, const ContainerRule *rule)
{
    for (size_t i = 0; i < config->n_containers; i++)
        if (config->containers[i]->pod &&
            strcmp(config->containers[i]->pod->uid, rule->pod->uid) == 0)
            return config->containers[i];
    return NULL;
}

/* A mistake in an edit neither frees the pods nor stops them. */
static void keep_last_good(HostConfig *config, const HostConfig *former)
{
    for (size_t i = 0; i < config->n_containers; i++) {
        ContainerRule *rule = config->containers[i];
        const ContainerRule *last = rule->pod->policy_generation ? NULL : counterpart(former, rule);

        if (last && last->pod->policy_generation) {
            rule->policy = last->policy;
            rule->pod->policy_generation = last->pod->policy_generation;
        }
    }
}

static void tell(struct daemon *daemon, const char *op, const ContainerRule *rule,
                 const char *detail)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct audit_event event = { .kind = EVENT_LIFECYCLE,
                                 .op = op,
                                 .target = rule->origin,
                                 .count = 1,
                                 .policy = rule->policy->name,
                                 .policy_sha256 =
                                     rule->policy->sha256[0] ? rule->policy->sha256 : NULL,
                                 .detail = detail };

    journal_append(&arena, daemon, &event);
    daemon_say("%s: %s", text_for_terminal(&arena, rule->origin),
               text_for_terminal(&arena, detail));
}

static void tell_of_change(struct daemon *daemon, const ContainerRule *rule)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const PodMatch *match = rule->pod;
    const char *generation = arena_printf(&arena, "generation %" PRIu64, match->generation);

    if (!match->problem[0])
        tell(daemon, "cluster-applied", rule, arena_printf(&arena, "%s is in force", generation));
    else if (match->policy_generation)
        tell(daemon, "cluster-refused", rule,
             arena_printf(&arena, "%s is refused, and the policy of %" PRIu64 " stays: %s",
                          generation, match->policy_generation, match->problem));
    else
        tell(daemon, "cluster-refused", rule,
             arena_printf(&arena, "%s is refused, and its pods cannot start: %s", generation,
                          match->problem));
}

static void tell_of_changes(struct daemon *daemon, const HostConfig *config,
                            const HostConfig *former)
{
    for (size_t i = 0; i < former->n_containers; i++)
        if (former->containers[i]->pod && !counterpart(config, former->containers[i]))
            tell(daemon, "cluster-removed", former->containers[i], "it has been deleted");
    for (size_t i = 0; i < config->n_containers; i++) {
        const ContainerRule *rule = config->containers[i], *last = counterpart(former, rule);

        if (!last || cluster_hash(&last->pod->base) != cluster_hash(&rule->pod->base))
            tell_of_change(daemon, rule);
    }
}

static int put(struct daemon *daemon, const HostConfig *given, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const FleetPart *saved = daemon->feeds[FLEET_CLUSTER].part;
    const HostConfig *former = saved ? (HostConfig *)record_copy(&arena, &saved->config->base)
                                     : RECORD_NEW(&arena, HostConfig, host_config);
    const HostConfig *copy = (HostConfig *)record_copy(&arena, &given->base);
    FleetPart part = FLEET_PART__INIT;

    part.source = daemon->local->cluster->server;
    part.config = RECORD_NEW(&arena, HostConfig, host_config);
    part.config->containers = copy->containers;
    part.config->n_containers = copy->n_containers;
    keep_last_good(part.config, former);
    if (saved && cluster_hash(&former->base) == cluster_hash(&part.config->base) &&
        strcmp(saved->source, part.source) == 0)
        return 0;
    if (fleet_put(daemon, FLEET_CLUSTER, &part, err) < 0)
        return error_within(err, "the cluster's policies are not in force");
    tell_of_changes(daemon, part.config, former);
    return 0;
}

void cluster_retry_policies(struct cluster *cluster)
{
    struct error err;

    if (!cluster->unsaved)
        return;
    if (put(cluster->daemon, cluster->unsaved, &err) < 0) {
        cluster_note_problem(cluster, err.text);
        return;
    }
    cluster->unsaved = NULL;
    arena_release(&cluster->unsaved_arena);
}

void cluster_take_policies(struct cluster *cluster, const HostConfig *config)
{
    arena_release(&cluster->unsaved_arena);
    cluster->unsaved = (HostConfig *)record_copy(&cluster->unsaved_arena, &config->base);
    cluster_retry_policies(cluster);
}
