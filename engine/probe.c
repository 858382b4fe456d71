/* engine/probe.c: prove each means of enforcement by provoking a real denial. */
#include "engine/probe.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/automaton.h"
#include "sandbox/cgroup.h"
#include "sandbox/landlock.h"

#define PROBE_CGROUP "probe"

static bool root_is_refused(void)
{
    SCOPED(scope_close) const int fd = open("/", O_RDONLY | O_CLOEXEC);

    return fd < 0 && errno == EACCES;
}

/* The table denies this outright, so it is refused whether or not anything listens. Connecting a
 * UDP socket sends nothing. */
static bool try_network(int unused)
{
    SCOPED(scope_close) const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const struct sockaddr_in to = {
        AF_INET, htons(IPPORT_DISCARD), { htonl(INADDR_LOOPBACK) }, { 0 }
    };

    (void)unused;
    return fd >= 0 && connect(fd, (const struct sockaddr *)&to, sizeof(to)) < 0 && errno == EPERM;
}

static bool try_lsm(int unused)
{
    (void)unused;
    return root_is_refused();
}

static bool try_landlock(int ruleset_fd)
{
    return !root_is_refused() && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           landlock_enter(ruleset_fd) == 0 && root_is_refused();
}

static const struct trial {
    struct probe_info info;
    uint32_t flags;
    bool (*is_refused)(int ruleset_fd);
    const char *failure;
} trials[PROBES] = {
    [PROBE_NETWORK] = { { "network",
                          "a test process was refused a connection, and that was reported",
                          "use Linux 6.1 or later, built with CONFIG_CGROUP_BPF and "
                          "CONFIG_DEBUG_INFO_BTF" },
                        0,
                        try_network,
                        "the cgroup programs attach, but a test connection was let through" },
    [PROBE_LSM] = { { "lsm", "a test process was refused a file, and that was reported",
                      "use a kernel that allows BPF LSM programs (CONFIG_BPF_LSM; Debian's do), "
                      "with bpf in /sys/kernel/security/lsm: if it is missing there, boot with "
                      "lsm=<that list>,bpf" },
                    SANDBOX_LSM,
                    try_lsm,
                    "the LSM programs attach, but the kernel never runs them" },
    [PROBE_LANDLOCK] = { { "landlock", "a test process was refused a file, and that was reported",
                           "use Linux 6.1 or later, with landlock in /sys/kernel/security/lsm: if "
                           "it is missing there, boot with lsm=landlock,<that list>" },
                         SANDBOX_INFERRED,
                         try_landlock,
                         "Landlock let a test process open a file that it had not granted" },
};

const struct probe_info *probe_describe(enum probe probe)
{
    return &trials[probe].info;
}

static void count_denial(void *count, const struct engine_denial *denial)
{
    *(uint64_t *)count += denial->count;
}

static void count_loss(void *count, uint64_t lost, bool were_allowed)
{
    (void)were_allowed;
    *(uint64_t *)count += lost;
}

static int run_child(const struct cgroup *cgroup, const struct trial *trial, int ruleset_fd,
                     struct error *err)
{
    const int pid = cgroup_fork(cgroup, err);
    int status = 0;

    if (pid == 0)
        _exit(trial->is_refused(ruleset_fd) ? EXIT_SUCCESS : EXIT_FAILURE);
    if (pid < 0)
        return pid;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 || status != 0)
        return error_set(err, ENOTSUP, "%s", trial->failure);
    return 0;
}

static int run_trial(struct engine *engine, const CgroupHome *home, const struct trial *trial,
                     int ruleset_fd, struct error *err)
{
    static const struct engine_listener listener = { count_denial, count_loss };
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(cgroup_remove) struct cgroup cgroup = CGROUP_NONE;
    struct rule no_network = { .kind = RULE_NET_DENY, .pattern = "4*", .label = 1 };
    struct confinement *confinement = NULL;
    struct automaton nothing;
    const struct rule *culprit;
    uint64_t reported = 0;

    if (automaton_build(&arena, &(struct rule_layer){ .rules = &no_network, .count = 1 }, 1,
                        &nothing, &culprit, err) < 0 ||
        cgroup_create(home, PROBE_CGROUP, NULL, &cgroup, err) < 0 ||
        engine_confine(engine,
                       &(struct engine_request){ cgroup.id, trial->flags, nothing.table, &listener,
                                                 &reported, -1, false },
                       &confinement, err) < 0)
        return error_result(err);

    const int result = run_child(&cgroup, trial, ruleset_fd, err);

    engine_release(engine, confinement);
    if (result == 0 && reported == 0)
        return error_set(err, ENOTSUP, "a test process was refused, but no denial was reported");
    return result;
}

int probe_run(struct engine *engine, const CgroupHome *home, enum probe probe, struct error *err)
{
    SCOPED(scope_close) int ruleset_fd = -1;

    if (probe == PROBE_LANDLOCK && landlock_create(&ruleset_fd, err) < 0)
        return error_result(err);
    return run_trial(engine, home, &trials[probe], ruleset_fd, err);
}
