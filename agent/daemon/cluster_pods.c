/* agent/daemon/cluster_pods.c: know the labels of this node's pods, and wait for those unknown. */
#include <string.h>

#include "agent/daemon/cluster_state.h"
#include "agent/daemon/rebind.h"
#include "agent/daemon/run.h"
#include "agent/daemon/run_attach.h"
#include "base/clock.h"
#include "base/scope.h"
#include "sandbox/match_pod.h"
#include "sandbox/record.h"

/* Longer than a lookup may take, and well within the two minutes that a kubelet gives a start. */
enum { PATIENCE_S = 20 };

static bool is_about(const PodNote *note, const Target *target)
{
    return target && target->pod && target->container &&
           strcmp(note->pod->uid, target->pod->uid) == 0 &&
           strcmp(note->name, target->container->pod) == 0 &&
           strcmp(note->pod_namespace, target->container->pod_namespace) == 0;
}

/* True if a covered container's pod had other labels. */
static bool relabel(struct daemon *daemon, const PodNote *note)
{
    bool has_changed = false;
    struct error err;

    for (struct run *run = daemon->runs; run; run = run->next) {
        Target *facts = run->state->foreign ? run->state->foreign->facts : NULL;

        if (!is_about(note, facts) || !note->pod->has_labels ||
            cluster_hash(&facts->pod->base) == cluster_hash(&note->pod->base))
            continue;
        arena_release(&run->pod_arena);
        facts->pod = (Pod *)record_copy(&run->pod_arena, &note->pod->base);
        has_changed = true;
        if (run->phase == RUN_RUNNING && run_save(run, &err) < 0)
            daemon_say("sandbox %s cannot keep its pod's labels: %s", run->state->id, err.text);
    }
    return has_changed;
}

static void forget(struct cluster *cluster, struct cluster_pod **link)
{
    struct cluster_pod *pod = MOVE(*link, (*link)->next);

    cluster->pod_count--;
    arena_release(&pod->arena);
    free(pod);
}

void cluster_forget_pods(struct cluster *cluster)
{
    while (cluster->pods)
        forget(cluster, &cluster->pods);
}

/* Past the limit, a pod is looked up when it is needed. */
static bool remember(struct cluster *cluster, const PodNote *note)
{
    if (cluster->pod_count < CLUSTER_MAX_PODS) {
        struct cluster_pod *pod = memory_or_abort(calloc(1, sizeof(*pod)));

        pod->note = (PodNote *)record_copy(&pod->arena, &note->base);
        pod->next = MOVE(cluster->pods, pod);
        cluster->pod_count++;
    }
    return relabel(cluster->daemon, note);
}

void cluster_take_pods(struct cluster *cluster, const PodList *list)
{
    bool has_changed = false;

    cluster_forget_pods(cluster);
    for (size_t i = 0; i < list->n_pods; i++)
        has_changed |= remember(cluster, list->pods[i]);
    if (has_changed)
        rebind_all(cluster->daemon);
}

void cluster_take_pod(struct cluster *cluster, const PodNote *note)
{
    struct cluster_pod **link = &cluster->pods;

    while (*link && (strcmp((*link)->note->name, note->name) != 0 ||
                     strcmp((*link)->note->pod_namespace, note->pod_namespace) != 0))
        link = &(*link)->next;
    if (*link)
        forget(cluster, link);
    if (!note->is_gone && remember(cluster, note))
        rebind_all(cluster->daemon);
}

static void label(struct client *client, const PodNote *note)
{
    client->pending->pod = (Pod *)record_copy(&client->arena, &note->pod->base);
}

static bool lacks_labels(const struct client *client)
{
    const Target *target = client->pending;
    const ContainerRule *rule = NULL;

    return match_container(client->daemon->config, target, &rule) == MATCH_UNSURE && rule->pod &&
           target->pod->uid[0] && target->container->pod[0] && target->container->pod_namespace[0];
}

static bool lacks_policies(const struct client *client)
{
    return client->daemon->config->cluster->is_awaited &&
           !match_pod_is_exempt(client->daemon->config, client->pending);
}

static void give_up(struct client *client, const char *problem)
{
    attach_decide(client, MOVE(client->pending, NULL),
                  client->daemon->config->cluster->is_awaited
                      ? problem
                      : arena_printf(&client->arena, "the pod's labels are unknown: %s", problem));
}

/* The answer is not kept, since no event might ever tell that the pod has gone. */
void cluster_take_found(struct cluster *cluster, const PodNote *note)
{
    for (struct client *client = cluster->daemon->clients; client; client = client->next) {
        if (!is_about(note, client->pending) || client->pending->pod->has_labels)
            continue;
        if (note->pod->has_labels)
            label(client, note);
        else
            give_up(client, note->problem);
    }
}

static void review(struct cluster *cluster, struct client *client)
{
    const char *problem = cluster->daemon->feeds[FLEET_CLUSTER].problem;
    const Target *target = client->pending;
    PodNote wanted = POD_NOTE__INIT;

    for (const struct cluster_pod *pod = cluster->pods; pod; pod = pod->next)
        if (!target->pod->has_labels && is_about(pod->note, target))
            label(client, pod->note);
    if (!lacks_policies(client) && !lacks_labels(client)) {
        attach_decide(client, MOVE(client->pending, NULL), NULL);
    } else if (clock_monotonic_ms() >= client->pending_until_ms) {
        give_up(client, problem[0] ? problem : "the API server has not answered");
    } else if (lacks_labels(client) && cluster->on_news && !MOVE(client->has_looked_up, true)) {
        wanted.name = target->container->pod;
        wanted.pod_namespace = target->container->pod_namespace;
        wanted.pod = target->pod;
        cluster_order(cluster, CLUSTER_ORDER(LOOKUP, lookup, &wanted));
    }
}

void cluster_review_pending(struct cluster *cluster)
{
    for (struct client *client = cluster->daemon->clients; client; client = client->next)
        if (client->pending)
            review(cluster, client);
}

void cluster_admit(struct client *client, Target *target)
{
    client->pending = target;
    client->pending_until_ms = clock_monotonic_ms() + PATIENCE_S * CLOCK_MS_PER_S;
    review(client->daemon->cluster, client);
}
