/* agent/daemon/kubernetes/main.c: the process that talks to the API server. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "agent/daemon/child.h"
#include "agent/daemon/kubernetes/pods.h"
#include "agent/daemon/kubernetes/policies.h"
#include "agent/daemon/kubernetes/report.h"
#include "agent/daemon/kubernetes/taint.h"
#include "base/error.h"
#include "base/scope.h"
#include "sandbox/identity.h"

enum { NOBODY = 65534, MAX_MEMORY = 1 << 30 };

struct agent {
    struct channel channel;
    struct uplink uplink;
    struct api api;
    struct policies policies;
    struct pods pods;
    struct report report;
    struct taint taint;
};

/* Stdio is not closed, or a socket could become the stderr that a library complains to. */
static int settle(struct error *err)
{
    const int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    const pid_t supervisor = getppid();
    Identity nobody = IDENTITY__INIT;

    prctl(PR_SET_NAME, "picketd-cluster");
    setsid();
    signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null_fd, fd);
    close_range(CHILD_FD + 1, ~0U, 0);
    setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_MEMORY, MAX_MEMORY });
    nobody.uid = nobody.gid = NOBODY;
    if (identity_become(&nobody, 0, err) < 0)
        return error_result(err);
    /* Only now, since a change of user clears it. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != supervisor)
        return error_set(err, ESRCH, "picketd has gone");
    return 0;
}

static int obey(struct agent *agent, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    ProtobufCMessage *any = NULL;

    if (channel_receive_as(&agent->channel, &arena, &cluster_order__descriptor, &any, err) < 0)
        return error_result(err);

    const ClusterOrder *order = (ClusterOrder *)any;

    if (order->body_case == CLUSTER_ORDER__BODY_ACCESS)
        api_set_access(&agent->api, order->access);
    else if (order->body_case == CLUSTER_ORDER__BODY_LOOKUP)
        pods_look_up(&agent->pods, order->lookup);
    else if (order->body_case == CLUSTER_ORDER__BODY_STANDING)
        report_set(&agent->report, order->standing);
    agent->taint.is_ready = agent->report.standing && agent->report.standing->is_ready;
    return 0;
}

static int serve(struct agent *agent, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct mirror policies = { &agent->api, &agent->uplink,
                               .subject = policies_subject(&agent->policies) };
    struct mirror pods = { &agent->api, &agent->uplink,
                           .subject = pods_subject(&arena, &agent->pods) };

    do {
        SCOPED(arena_release) struct arena scratch = { 0 };

        mirror_step(&policies);
        if (agent->policies.has_changed)
            uplink_send(&agent->uplink, UPLINK_NEWS(POLICIES, policies,
                                                    policies_gather(&scratch, &agent->policies)));
        mirror_step(&pods);
        pods_step(&agent->pods);
        report_step(&agent->report);
        taint_step(&agent->taint);
    } while (!api_wait(&agent->api, agent->channel.fd) || obey(agent, err) == 0);
    return error_result(err);
}

int main(void)
{
    struct agent agent = { .channel = { .fd = CHILD_FD },
                           .uplink = { .fd = CHILD_FD },
                           .pods = { .api = &agent.api, .uplink = &agent.uplink },
                           .report = { .api = &agent.api, .uplink = &agent.uplink },
                           .taint = { .api = &agent.api, .uplink = &agent.uplink } };
    struct error err = { .text = "picketd's first order names no server" };

    if (settle(&err) == 0 && obey(&agent, &err) == 0 && agent.api.access)
        serve(&agent, &err);
    uplink_send(&agent.uplink, UPLINK_NEWS(CONTACT, contact, err.text));
    return EXIT_FAILURE;
}
