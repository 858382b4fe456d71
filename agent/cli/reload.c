/* agent/cli/reload.c: `picket reload`. */
#include "agent/cli/caller.h"
#include "agent/cli/commands.h"
#include "agent/cli/confinement.h"
#include "agent/cli/options.h"
#include "agent/cli/spec.h"
#include "agent/cli/supervisor.h"
#include "base/arena.h"
#include "base/error.h"
#include "policy/environment.h"

/* `~`, $WORKSPACE and a program's name mean what they did at the start. */
static void take_footing(struct arena *arena, const Footing *footing, struct caller *caller)
{
    const struct policy_words places = { (const char **)footing->environment,
                                         footing->n_environment };

    environment_copy_places(arena, &caller->environment, &places);
    caller->workspace = footing->workspace;
    caller->account = NULL;
}

static int fail(struct arena *arena, const char *sandbox, const struct error *err)
{
    return print_failure(STATUS_NO,
                         arena_printf(arena, "cannot reload %s: %s", sandbox, err->text));
}

int command_reload(struct arena *arena, const struct options *options)
{
    ReloadRequest request = RELOAD_REQUEST__INIT;
    Message *message = CHANNEL_MESSAGE(RELOAD, reload, &request), *reply = NULL;
    struct caller caller;
    struct policy policy;
    struct error err;

    request.sandbox = (char *)options->operands.items[0];
    if (!options->policy)
        return print_failure(STATUS_USAGE, "name the new policy with -p FILE");
    if (caller_find(arena, options, &caller, &err) < 0 ||
        supervisor_call(arena, message, MESSAGE__BODY_FOOTING, &reply, &err) < 0)
        return fail(arena, request.sandbox, &err);
    take_footing(arena, reply->footing, &caller);
    if (caller_load_policy(arena, &caller, options, options->policy, &policy, &err) < 0)
        return print_policy_failure(STATUS_NO, err.text);

    SandboxSpec spec = spec_make(arena, options, &caller, &policy);

    request.spec = &spec;
    if (supervisor_call(arena, message, MESSAGE__BODY_STARTED, &reply, &err) < 0)
        return fail(arena, request.sandbox, &err);
    print_confinement(request.sandbox, reply->started);
    return 0;
}
