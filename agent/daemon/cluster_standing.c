/* agent/daemon/cluster_standing.c: what this node enforces, and which containers it does not. */
#include <string.h>

#include "agent/daemon/cluster_state.h"
#include "agent/daemon/journal.h"
#include "agent/daemon/run.h"
#include "base/clock.h"
#include "base/scope.h"
#include "base/text.h"
#include "sandbox/match.h"
#include "sandbox/record.h"

enum {
    MAX_STRAGGLERS = 20,
    MAX_REASON = 500,
    STATUS_LAG_MS = 120000, /* a pod's status may say this long that an ended container runs */
};

/* The container's, or else the oldest. */
static struct cluster_sighting *sighting_for(struct cluster *cluster, const char *id)
{
    struct cluster_sighting *oldest = cluster->sightings;

    for (size_t i = 0; i < CLUSTER_SIGHTINGS; i++) {
        struct cluster_sighting *each = &cluster->sightings[i];

        if (each->time_ms && strncmp(each->id, id, sizeof(each->id) - 1) == 0)
            return each;
        if (each->time_ms < oldest->time_ms)
            oldest = each;
    }
    *oldest = (struct cluster_sighting){ 0 };
    snprintf(oldest->id, sizeof(oldest->id), "%s", id);
    return oldest;
}

static void sight(struct cluster *cluster, const char *id)
{
    struct cluster_sighting *sighting = sighting_for(cluster, id);

    sighting->time_ms = clock_monotonic_ms();
    sighting->is_uncovered = false;
}

void cluster_note_covered(struct daemon *daemon, const Target *target)
{
    if (daemon->cluster && target->pod)
        sight(daemon->cluster, target->container->id);
}

static void add_straggler(struct arena *arena, NodeStanding *standing, Container *container,
                          const char *reason)
{
    if (standing->straggler_count++ >= MAX_STRAGGLERS)
        return;

    Straggler *straggler = RECORD_NEW(arena, Straggler, straggler);

    straggler->container = container;
    straggler->reason = arena_printf(arena, "%.*s", MAX_REASON, reason);
    ARENA_APPEND(arena, standing->stragglers, standing->n_stragglers, straggler);
}

/* An entry that never compiled has no text, and the compiler can say no more than that. */
static const char *lag_of(struct arena *arena, const struct run *run)
{
    const Target *facts = run->state->foreign->facts;
    const ContainerRule *rule = NULL;

    if (facts && match_container(run->daemon->config, facts, &rule) == MATCH_FOUND && rule->pod &&
        rule->pod->policy_generation == 0)
        return arena_printf(arena, "it keeps an earlier policy, since %s must be mended: %s",
                            rule->origin, rule->pod->problem);
    return run->state->lag;
}

static void survey_runs(struct arena *arena, struct cluster *cluster, NodeStanding *standing)
{
    for (const struct run *run = cluster->daemon->runs; run; run = run->next) {
        Container *container = run->state->foreign ? run->state->foreign->container : NULL;

        if (!container || !container->pod[0])
            continue;
        sight(cluster, container->id);
        if (run->phase == RUN_RUNNING && run->state->lag[0])
            add_straggler(arena, standing, container, lag_of(arena, run));
    }
}

static void tell_of_uncovered(struct daemon *daemon, const Container *container,
                              const ContainerRule *rule, const char *reason)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct audit_event event = { .kind = EVENT_LIFECYCLE,
                                 .op = "uncovered",
                                 .target = rule->origin,
                                 .count = 1,
                                 .container = { .id = container->id, .name = container->name },
                                 .pod = container->pod,
                                 .pod_namespace = container->pod_namespace,
                                 .detail = reason };

    journal_append(&arena, daemon, &event);
    daemon_say("%s",
               text_for_terminal(&arena, arena_printf(&arena, "container %s of pod %s/%s: %s",
                                                      container->name, container->pod_namespace,
                                                      container->pod, reason)));
}

static void survey_pod(struct arena *arena, struct cluster *cluster, const PodNote *note,
                       NodeStanding *standing)
{
    const uint64_t now_ms = clock_monotonic_ms();
    const ContainerRule *rule = NULL;
    Target target = TARGET__INIT;

    target.pod = note->pod;
    target.container = note->n_running > 0 ? note->running[0] : NULL;
    if (!target.container ||
        match_container(cluster->daemon->config, &target, &rule) != MATCH_FOUND || !rule->pod)
        return;
    for (size_t i = 0; i < note->n_running; i++) {
        struct cluster_sighting *last = sighting_for(cluster, note->running[i]->id);

        if (last->time_ms && !last->is_uncovered && now_ms - last->time_ms < STATUS_LAG_MS)
            continue;

        const char *reason = arena_printf(
            arena,
            "%s selects it, but it runs under no policy: it started before that was so, or its "
            "runtime does not call the hook; restart it",
            rule->origin);

        last->time_ms = now_ms;
        if (!MOVE(last->is_uncovered, true))
            tell_of_uncovered(cluster->daemon, note->running[i], rule, reason);
        add_straggler(arena, standing, note->running[i], reason);
    }
}

static void add_policy(struct arena *arena, const ClusterSource *source, const ContainerRule *rule,
                       NodeStanding *standing)
{
    PolicyStanding *policy = RECORD_NEW(arena, PolicyStanding, policy_standing);

    policy->match = arena_copy(arena, rule->pod, sizeof(*rule->pod));
    policy->match->n_namespaces = policy->match->n_tests = 0;
    policy->sha256 = rule->policy->sha256;
    policy->is_staged = rule->policy->is_staged;
    ARENA_APPEND(arena, standing->policies, standing->n_policies, policy);
    for (size_t i = 0; i < rule->pod->n_namespaces; i++)
        for (size_t j = 0; j < source->n_exempt_namespaces; j++)
            if (strcmp(rule->pod->namespaces[i], source->exempt_namespaces[j]) == 0)
                ARENA_APPEND(arena, standing->problems, standing->n_problems,
                             arena_printf(arena,
                                          "%s names the namespace %s, which is exempt on this node",
                                          rule->origin, source->exempt_namespaces[j]));
}

static char *engine_of(const struct daemon *daemon)
{
    if (!daemon->proofs[PROBE_NETWORK].works)
        return "none";
    return (char *)probe_describe(daemon->proofs[PROBE_LSM].works ? PROBE_LSM : PROBE_LANDLOCK)
        ->name;
}

void cluster_survey(struct cluster *cluster)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct daemon *daemon = cluster->daemon;
    const HostConfig *config = daemon->config;
    NodeStanding standing = NODE_STANDING__INIT;

    standing.engine = engine_of(daemon);
    standing.is_ready =
        daemon->proofs[PROBE_NETWORK].works && !config->cluster->is_awaited && !config->awaited[0];
    for (size_t i = 0; i < config->n_containers; i++)
        if (config->containers[i]->pod)
            add_policy(&arena, config->cluster, config->containers[i], &standing);
    survey_runs(&arena, cluster, &standing);
    for (const struct cluster_pod *pod = cluster->pods; pod; pod = pod->next)
        survey_pod(&arena, cluster, pod->note, &standing);

    /* In fixed words, since each new text would be another write. */
    const char *problems[] = {
        config->cluster->is_awaited ? "no list of policies has come, so pods cannot start" : "",
        cluster->unsaved ? "the latest policies cannot be saved; picket status says why" : "",
        journal_health(daemon).problem ? "events are being lost; picket doctor says why" : "",
        config->awaited,
    };

    for (size_t i = 0; i < COUNT_OF(problems); i++)
        if (problems[i][0])
            ARENA_APPEND(&arena, standing.problems, standing.n_problems, (char *)problems[i]);

    const uint64_t hash = cluster_hash(&standing.base);

    if (cluster->on_news && MOVE(cluster->standing_hash, hash) != hash)
        cluster_order(cluster, CLUSTER_ORDER(STANDING, standing, &standing));
}
