/* agent/daemon/reload.c: a client's request to replace a live sandbox's policy. */
#include "agent/daemon/reload.h"

#include <string.h>

#include "agent/daemon/run.h"
#include "base/scope.h"
#include "sandbox/record.h"

enum { OWN_NAMESPACES = 2 };

/* It holds no pointer to the run, which may end meanwhile. */
struct reload {
    const char *id, *policy_sha256;
    struct child compiler;
    struct event *on_answer;
};

void reload_end(struct client *client)
{
    struct reload *reload = MOVE(client->reload, NULL);

    if (!reload)
        return;
    daemon_unwatch(&reload->on_answer);
    child_end(&reload->compiler);
}

static int find_run(const struct client *client, const char *word, struct run **out,
                    struct error *err)
{
    const uint32_t uid = client->peer.identity->uid;
    struct run *found = NULL;

    for (struct run *run = client->daemon->runs; run && word[0]; run = run->next) {
        if (run->phase != RUN_RUNNING || (uid != 0 && run->state->user->uid != uid) ||
            !run_is_called(run, word))
            continue;
        if (found)
            return error_set(err, EEXIST, "both %s and %s are called so; give the id",
                             found->state->id, run->state->id);
        found = run;
    }
    if (!found)
        return error_set(err, ENOENT, "no running sandbox%s has that name or id",
                         uid == 0 ? "" : " of yours");
    if (!found->state->footing || !found->state->watch)
        return error_set(err, ENOTSUP, "an earlier version of Picket started it; start it again");
    if (uid != 0 && uid != found->state->footing->starter)
        return error_set(err, EPERM, "root started it, so only root may; use sudo");
    *out = found;
    return 0;
}

static int finish(struct client *client, const struct reload *reload, Compiled *compiled,
                  struct error *err)
{
    struct run *run = NULL;

    if (run_check_compiled(&client->arena, compiled, err) < 0 ||
        find_run(client, reload->id, &run, err) < 0)
        return error_result(err);
    /* Its links were judged by what the old policy made writable. */
    if (strcmp(run->state->regime->policy_sha256, reload->policy_sha256) != 0)
        return error_set(err, EAGAIN, "another reload came first; try again");
    if (run_swap(run, compiled, &client->peer, err) < 0)
        return error_result(err);

    Started started = run_describe_start(run, compiled);

    client_dismiss(client, CHANNEL_MESSAGE(STARTED, started, &started));
    return 0;
}

static void on_answer(int fd, short what, void *context)
{
    struct client *client = context;
    struct reload *reload = client->reload;
    ProtobufCMessage *compiled = NULL;
    struct error err;
    const int result = channel_receive_as(&reload->compiler.channel, &client->arena,
                                          &compiled__descriptor, &compiled, &err);

    (void)fd;
    (void)what;
    if (result == -EAGAIN)
        return;
    reload_end(client);
    if (result < 0)
        client_refuse(client, RUN_COMPILER_DIED);
    else if (finish(client, reload, (Compiled *)compiled, &err) < 0)
        client_refuse(client, err.text);
}

/* All but the policy is as at the start. */
static void fit_spec(const struct run *run, SandboxSpec *spec)
{
    Footing *footing = run->state->footing;

    spec->workspace = footing->workspace;
    spec->events_file = footing->events_file;
    spec->image = footing->image;
    spec->argv = &footing->command;
    spec->n_argv = !run_is_attached(run);
    spec->engine = run->state->regime->engine;
    spec->provider = run->state->foreign ? PROVIDER_KIND__DOCKER : PROVIDER_KIND__LOCAL;
}

static int find_site(struct client *client, const struct run *run, struct site *opened, Site **out,
                     struct error *err)
{
    const char *directory = run->state->foreign->directory;
    const int pid = site_first_process(directory);
    Footing *footing = run->state->footing;
    Target target = TARGET__INIT;
    Site *site = RECORD_NEW(&client->arena, Site, site);

    if (site_open(pid ?: client->peer.pid, pid ? directory : NULL, "", opened, err) < 0)
        return error_result(err);
    target.workspace = footing->site_workspace;
    target.environment = footing->site_environment;
    target.n_environment = footing->n_site_environment;
    target.argv = &footing->command;
    target.n_argv = footing->command[0] != '\0';
    site->kind = run_is_attached(run) ? FOREIGN__KIND__ATTACH : FOREIGN__KIND__DOCKER;
    run_describe_site(&client->arena, run, pid, &target, site);
    *out = site;
    return 0;
}

static int compile(struct client *client, const struct run *run, SandboxSpec *spec,
                   struct error *err)
{
    SCOPED(site_close) struct site opened = SITE_NONE;
    struct arena *arena = &client->arena;
    struct reload *reload = client->reload = ARENA_NEW(arena, struct reload);
    const struct table table = engine_table(run->confinement);
    Site *site = NULL;

    *reload =
        (struct reload){ arena_strdup(arena, run->state->id),
                         arena_strdup(arena, run->state->regime->policy_sha256), CHILD_NONE, NULL };
    fit_spec(run, spec);
    if (run->state->foreign && find_site(client, run, &opened, &site, err) < 0)
        return error_result(err);

    CompileJob *job = run_make_job(arena, run, spec, site);
    /* Links are resolved among the mounts that it was started from, while those are known. */
    const int fds[] = { site || run->was_adopted ? client->peer.mount_namespace_fd
                                                 : run->resolver.mount_namespace_fd,
                        client->peer.network_namespace_fd, opened.mount_namespace_fd,
                        opened.root_fd };

    job->footing = run->state->footing;
    job->live_table =
        (ProtobufCBinaryData){ table.count * sizeof(uint32_t), (uint8_t *)table.cells };
    if (child_ask(&reload->compiler, client->daemon->image_fds[IMAGE_COMPILER], &job->base, fds,
                  site ? COUNT_OF(fds) : OWN_NAMESPACES, err) < 0)
        return error_within(err, "the policy compiler");
    reload->on_answer =
        daemon_watch(client->daemon, reload->compiler.channel.fd, on_answer, client);
    return 0;
}

void reload_begin(struct client *client, const ReloadRequest *request)
{
    struct run *run = NULL;
    struct error err;

    if (find_run(client, request->sandbox, &run, &err) < 0 ||
        (request->spec && compile(client, run, request->spec, &err) < 0)) {
        reload_end(client);
        client_refuse(client, err.text);
    } else if (!request->spec) {
        client_dismiss(client, CHANNEL_MESSAGE(FOOTING, footing, run->state->footing));
    }
}
