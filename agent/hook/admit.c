/* agent/hook/admit.c: decide whether a container may start. */
#include "agent/hook/admit.h"

#include <string.h>
#include <sys/param.h>

#include "agent/hook/ask.h"
#include "agent/hook/bundle.h"
#include "agent/hook/cri.h"
#include "agent/hook/docker.h"
#include "agent/hook/podman.h"
#include "agent/hook/site.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/scope.h"
#include "config/config.h"
#include "sandbox/fleet.h"
#include "sandbox/match.h"
#include "sandbox/match_pod.h"

/* How long a pod waits for a picketd that is being replaced. */
enum { POD_PATIENCE_S = 20, POD_PAUSE_US = 250000 };

struct admission {
    struct arena *arena;
    const struct site *site;
    struct bundle bundle;
    bool lacks_podman_labels;
    const char *gap; /* why a fact is unknown, or NULL */
};

static void release(struct admission *admission)
{
    bundle_release(&admission->bundle);
}

/* What an engine does not tell stays unknown, and the matcher is then unsure. */
static void gather(struct admission *admission)
{
    struct arena *arena = admission->arena;
    const struct bundle *bundle = &admission->bundle;
    const char *docker = admission->site->docker;
    struct error err;

    admission->lacks_podman_labels = !docker && podman_made(arena, bundle);

    const int result = docker ? docker_tell(arena, docker, bundle->target, &err)
                       : admission->lacks_podman_labels ? podman_tell(arena, bundle, &err)
                                                        : cri_tell(arena, bundle, &err);

    if (result < 0)
        admission->gap = arena_strdup(arena, err.text);
}

/* Fetches the facts that are dear, if the answer turns on them. */
static enum match_result match(struct admission *admission, const HostConfig *config,
                               const ContainerRule **out)
{
    const Target *target = admission->bundle.target;
    struct error err;

    if (match_container(config, target, out) == MATCH_UNSURE && (*out)->n_labels > 0 &&
        MOVE(admission->lacks_podman_labels, false) &&
        podman_tell_labels(admission->arena, &admission->bundle, &err) < 0)
        admission->gap = arena_strdup(admission->arena, err.text);
    return match_container(config, target, out);
}

static const char *gap_note(const struct admission *admission, enum match_result result,
                            const ContainerRule *rule)
{
    if (result != MATCH_UNSURE || !admission->gap ||
        (rule->pod && admission->bundle.target->container->pod_namespace[0]))
        return "";
    return arena_printf(admission->arena, " (%s)", admission->gap);
}

/* A damaged part must not keep out the pods on the way to the server that would replace it. */
static int recall(const struct admission *admission, HostConfig **out, struct error *err)
{
    const struct layout *layout = &admission->site->layout;

    if (config_load(admission->arena, layout->config_dir, out, err) < 0 ||
        (fleet_recall(admission->arena, layout->data_dir, *out, out, err) < 0 &&
         !match_pod_is_exempt(*out, admission->bundle.target)))
        return error_result(err);
    return 0;
}

/* On entry, `err` says why picketd does not decide. -EAGAIN is a refusal on the cluster's account.
 */
static int decide_alone(struct admission *admission, struct error *err)
{
    const char *cause = arena_strdup(admission->arena, err->text);
    const ContainerRule *rule = NULL;
    HostConfig *config = NULL;

    if (recall(admission, &config, err) < 0)
        return error_within(err, "%s, and the configuration cannot be read", cause);

    const char *awaited = match_awaited(config, admission->bundle.target);

    if (awaited)
        return error_set(err, config->cluster ? EAGAIN : EPERM, "%s, and %s", cause, awaited);

    const enum match_result result = match(admission, config, &rule);

    if (result == MATCH_NONE || rule->starts_without_picketd)
        return 0;
    return error_set(err, rule->pod ? EAGAIN : EPERM, "it %s %s%s, but %s; %s",
                     result == MATCH_FOUND ? "matches" : "might match", rule->origin,
                     gap_note(admission, result, rule), cause,
                     rule->pod ? "see to Picket's pod on this node"
                               : "it needs a running picketd and an engine that runs as root, or "
                                 "`without_picketd: start` in that entry to start unconfined");
}

/* A kubelet does not try a Job's container again, so an upgrade of Picket would fail it. */
static int await_picketd(const struct admission *admission, const Coverage **out, struct error *err)
{
    const uint64_t give_up_ms =
        clock_monotonic_ms() + MIN(POD_PATIENCE_S, admission->site->patience_s) * CLOCK_MS_PER_S;
    struct error again;

    while (clock_monotonic_ms() < give_up_ms) {
        usleep(POD_PAUSE_US);
        if (ask_coverage(admission->arena, admission->site, out, &again) == 0)
            return 0;
    }
    return error_result(err);
}

static int decide(struct admission *admission, struct error *err)
{
    const Coverage *coverage = NULL;
    const ContainerRule *rule = NULL;
    Message *reply = NULL;

    /* Asked first, so that a later failure is known to be about the container and not about us. */
    if (ask_coverage(admission->arena, admission->site, &coverage, err) < 0) {
        const bool is_absent = err->code == ENOENT || err->code == ECONNREFUSED;
        const int alone = decide_alone(admission, err);

        if (alone != -EAGAIN || !is_absent || await_picketd(admission, &coverage, err) < 0)
            return alone;
    }

    const enum match_result result = match(admission, coverage->config, &rule);

    if (ask_picketd(admission->arena, admission->site,
                    CHANNEL_MESSAGE(ADMIT, admit, admission->bundle.target), &reply, err) < 0)
        return decide_alone(admission, err);
    if (reply->body_case == MESSAGE__BODY_STARTED || reply->body_case == MESSAGE__BODY_UNMATCHED)
        return 0;
    if (reply->body_case != MESSAGE__BODY_FAILURE)
        return error_set(err, EPROTO, "picketd's reply is no verdict");
    return error_set(err, EPERM, "%s%s", reply->failure->text, gap_note(admission, result, rule));
}

int admit_container(struct arena *arena, const struct site *site, const char *state,
                    struct error *err)
{
    SCOPED(release) struct admission admission = { .arena = arena, .site = site };

    if (bundle_read(arena, state, &admission.bundle, err) < 0)
        return error_result(err);
    gather(&admission);

    const Container *container = admission.bundle.target->container;

    /* Picket's own pod mends what would keep it out. */
    if (site->exempt && strcmp(container->pod_namespace, site->exempt) == 0)
        return 0;
    if (decide(&admission, err) < 0)
        return error_within(err, "container %s may not start",
                            container->name[0] ? container->name : container->id);
    return 0;
}
