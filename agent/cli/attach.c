/* agent/cli/attach.c: `picket attach` and `picket detach`. */
#include "agent/cli/caller.h"
#include "agent/cli/commands.h"
#include "agent/cli/confinement.h"
#include "agent/cli/options.h"
#include "agent/cli/print.h"
#include "agent/cli/spec.h"
#include "agent/cli/supervisor.h"
#include "agent/cli/target.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "sandbox/record.h"

#define NEEDS_ROOT "only root may attach and detach; use sudo"

static int fail(struct arena *arena, const char *verb, const struct options *options,
                const struct error *err)
{
    return print_failure(STATUS_NO, arena_printf(arena, "cannot %s %s: %s", verb,
                                                 target_title(arena, options), err->text));
}

/* In a container, --workspace is one of its own paths. Elsewhere the current directory is the
 * workspace, unless it is too much to be. */
static int find_caller(struct arena *arena, const struct options *options, struct caller *out,
                       const char **out_workspace, struct error *err)
{
    const bool is_container = options->operands.count > 0;
    struct options own = *options;
    struct error too_much;

    own.workspace = is_container ? NULL : options->workspace;
    if (is_container && options->workspace && options->workspace[0] != '/')
        return error_set(err, EINVAL, "--workspace is a path in the container, so start it with /");
    if (caller_find(arena, &own, out, err) < 0)
        return error_result(err);
    out->account = NULL;
    *out_workspace = is_container ? options->workspace
                     : options->workspace || caller_check_workspace(out, &too_much) == 0
                         ? out->workspace
                         : NULL;
    return 0;
}

int command_attach(struct arena *arena, const struct options *options)
{
    AttachRequest request = ATTACH_REQUEST__INIT;
    const char *workspace = NULL;
    Message *reply = NULL;
    struct caller caller;
    struct policy policy;
    struct error err;

    if (target_check(options, &err) < 0 ||
        find_caller(arena, options, &caller, &workspace, &err) < 0)
        return print_failure(STATUS_USAGE, err.text);
    if (!options->policy)
        return print_failure(STATUS_USAGE, "name a policy with -p FILE; for a container, -p "
                                           "preset:container is one to start from");
    if (geteuid() != 0)
        return print_failure(STATUS_NO, NEEDS_ROOT);
    if (caller_load_policy(arena, &caller, options, options->policy, &policy, &err) < 0)
        return print_policy_failure(STATUS_NO, err.text);
    if (target_find(arena, options, &request.target, &err) < 0)
        return fail(arena, "attach to", options, &err);

    SandboxSpec spec = spec_make(arena, options, &caller, &policy);

    spec.n_argv = 0;
    request.spec = &spec;
    request.target->workspace = (char *)workspace;
    if (supervisor_call(arena, CHANNEL_MESSAGE(ATTACH, attach, &request), MESSAGE__BODY_STARTED,
                        &reply, &err) < 0)
        return fail(arena, "attach to", options, &err);
    print_confinement(target_title(arena, options), reply->started);
    return 0;
}

int command_detach(struct arena *arena, const struct options *options)
{
    Target *target = NULL;
    Message *reply = NULL;
    struct error err;

    if (target_check(options, &err) < 0)
        return print_failure(STATUS_USAGE, err.text);
    if (geteuid() != 0)
        return print_failure(STATUS_NO, NEEDS_ROOT);
    if (target_find(arena, options, &target, &err) < 0) {
        if (options->operands.count == 0)
            return fail(arena, "detach", options, &err);
        /* picketd knows the names too, so this works while dockerd is down. */
        target = RECORD_NEW(arena, Target, target);
        target->container = RECORD_NEW(arena, Container, container);
        target->container->id = (char *)options->operands.items[0];
    }
    if (supervisor_call(arena, CHANNEL_MESSAGE(DETACH, detach, target), MESSAGE__BODY_FINISHED,
                        &reply, &err) < 0)
        return fail(arena, "detach", options, &err);
    print_line(stdout, "%s is released", target_title(arena, options));
    return 0;
}
