/* agent/cli/run.c: `picket run`: check what can be checked here, then hold the session. */
#include "agent/cli/run.h"

#include <string.h>
#include <sys/stat.h>

#include "agent/cli/caller.h"
#include "agent/cli/commands.h"
#include "agent/cli/options.h"
#include "agent/cli/print.h"
#include "agent/cli/relay.h"
#include "agent/cli/reporter.h"
#include "agent/cli/session.h"
#include "agent/cli/signals.h"
#include "agent/cli/spec.h"
#include "base/error.h"
#include "base/scope.h"

/* Through a directory's descriptor, openat() would reach around the sandbox's mounts. */
static int check_standard_fds(struct error *err)
{
    static const char *const names[] = { "stdin", "stdout", "stderr" };
    struct stat status;

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
            return error_set(err, EISDIR,
                             "%s is a directory, which cannot come into a sandbox; redirect it "
                             "from a file or /dev/null",
                             names[fd]);
    return 0;
}

static bool has_default_workspace(const struct policy *policy)
{
    for (size_t i = 0; i < policy->read_write.count; i++) {
        const struct policy_path *grant = &policy->read_write.items[i];

        if ((grant->origin.line == 0 || grant->origin.from_base) &&
            strcmp(grant->written, "$WORKSPACE") == 0)
            return true;
    }
    return false;
}

static int final_status(const struct options *options, const struct reporter *reporter,
                        struct session_end end)
{
    if (end.status != 0)
        return end.status;
    if (reporter->events.has_failed || (options->fail_on_denial && end.lost_supervisor))
        return STATUS_PICKET_FAILED;
    if (options->fail_on_denial && (reporter->denials.denied > 0 || reporter->denials.spared > 0 ||
                                    reporter->denials.lost > 0 || reporter->expected > 0))
        return STATUS_DENIALS;
    return 0;
}

int run_command(struct arena *arena, const struct options *options, const struct caller *caller,
                const struct policy *policy, struct needs *needs)
{
    struct signals signals = signals_record();
    SandboxSpec spec = spec_make(arena, options, caller, policy);
    SCOPED(relay_close) struct relay relay;
    SCOPED(reporter_close)
    struct reporter reporter = {
        .quiet = options->quiet,
        .advice = { caller->home, caller->workspace, has_default_workspace(policy),
                    policy->has_exec_allow },
        .relay = &relay,
        .needs = needs,
        .errors.fd = STDERR_FILENO,
        .events.fd = -1,
    };
    struct error err;

    relay_init(&relay);
    if (check_standard_fds(&err) < 0 ||
        (options->events &&
         events_file_open(arena, &spec, options->events, policy, &reporter.events, &err) < 0))
        return print_failure(STATUS_PICKET_FAILED, err.text);
    if (reporter.events.path)
        spec.events_file = (char *)reporter.events.path;
    spec.wants_allowed |= needs != NULL;
    spec.terminal_fds = relay.terminal.standard_fds;
    spec.ignored_signals = signals.ignored;
    spec.blocked_signals = signals.blocked;
    return final_status(options, &reporter, session_run(&spec, &signals, &reporter));
}

int command_run(struct arena *arena, const struct options *options)
{
    struct caller caller;
    struct policy policy;
    struct error err;

    if (options->image && options->provider == POLICY_PROVIDER_LOCAL)
        return print_failure(STATUS_PICKET_FAILED,
                             "--image is for --provider docker; leave one of the two out");
    if (caller_find(arena, options, &caller, &err) < 0 ||
        (!options->workspace && caller_check_workspace(&caller, &err) < 0))
        return print_failure(STATUS_PICKET_FAILED, err.text);
    if (caller_load_policy(arena, &caller, options, options->policy, &policy, &err) < 0)
        return print_policy_failure(STATUS_PICKET_FAILED, err.text);
    return run_command(arena, options, &caller, &policy, NULL);
}
