/* agent/daemon/run.c: take a request as far as a running command. */
#include "agent/daemon/run.h"

#include <fcntl.h>
#include <sodium.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/scope.h"
#include "sandbox/record.h"

enum { ID_BYTES = 6, MAX_NAME = 64, REQUEST_FDS = 4, DENIALS_MODE = 0444 };

/* The init holds the timeout. This is for an init that is kept from acting on it. */
enum { OVERDUE_MS = INIT_TIMEOUT_GRACE_MS + 5000 };

struct run *run_new(struct daemon *daemon, SandboxState *state)
{
    struct run *run = memory_or_abort(malloc(sizeof(*run)));

    *run = (struct run){ .next = daemon->runs,
                         .daemon = daemon,
                         .state = state,
                         .state_fd = -1,
                         .denials_fd = -1,
                         .compiler = CHILD_NONE,
                         .provider = &provider_local,
                         .box = PROVIDER_BOX_NONE,
                         .cgroup = CGROUP_NONE,
                         .seccomp_fd = -1,
                         .resolver = RUN_RESOLVER_NONE };
    daemon->runs = run;
    return run;
}

/* ---- Running ---- */

static void on_exit_seen(int fd, short what, void *context)
{
    (void)fd;
    (void)what;
    run_end(context);
}

static void announce(struct run *run)
{
    const Compiled *compiled = run->compiled;
    Started started = STARTED__INIT;

    started.sandbox = run->state->id;
    started.engine = (char *)run_engine_name(run);
    started.weaker = compiled->weaker;
    started.n_weaker = compiled->n_weaker;
    started.standing_limits = compiled->standing_limits;
    started.n_standing_limits = compiled->n_standing_limits;
    started.warnings = compiled->warnings;
    started.n_warnings = compiled->n_warnings;
    client_send(run->client, CHANNEL_MESSAGE(STARTED, started, &started));
    run_emit(
        run,
        (struct audit_event){
            .kind = EVENT_LIFECYCLE,
            .op = "start",
            .count = 1,
            .pid = (uint32_t)run->client->peer.pid,
            .has_uid = true,
            .uid = run->state->user->uid,
            .argv = { (const char *const *)compiled->logged_argv, compiled->n_logged_argv },
            .workspace = run->spec->workspace,
            .weaker = { (const char *const *)compiled->weaker_names, compiled->n_weaker_names },
            .standing_limits = { (const char *const *)compiled->standing_limits,
                                 compiled->n_standing_limits },
        });
}

static int confine(struct run *run, struct error *err)
{
    const Compiled *compiled = run->compiled;
    struct peer *peer = &run->client->peer;
    const bool is_lsm = run->state->regime->engine == ENGINE_KIND__LSM;
    const struct engine_request request = {
        .cgroup = run->cgroup.id,
        .flags = (is_lsm ? SANDBOX_LSM : SANDBOX_INFERRED) |
                 (compiled->exec_listed ? SANDBOX_EXEC_LISTED : 0),
        .table = { (const uint32_t *)compiled->table.data, run->table_cells },
        .listener = &run_listener,
        .owner = run,
    };

    if (engine_confine(run->daemon->engine, &request, &run->confinement, err) < 0)
        return error_result(err);
    /* The client's files and not the sandbox's, in which resolv.conf may be the workload's own. */
    return run_resolver_open(run, MOVE(peer->mount_namespace_fd, -1),
                             MOVE(peer->network_namespace_fd, -1), err);
}

static int start(struct run *run, struct error *err)
{
    const Resources *resources = run->state->regime->resources;

    run->state->init_pid = run->box.init_pid;
    if (resources->timeout_ms)
        run->state->deadline_ms = clock_monotonic_ms() + resources->timeout_ms + OVERDUE_MS;
    if (cgroup_limit(&run->cgroup, resources, err) < 0 || confine(run, err) < 0 ||
        record_save(run->state_fd, RUN_STATE_FILE, &run->state->base, err) < 0 ||
        run->provider->start(&run->box, err) < 0)
        return error_result(err);
    run->phase = RUN_RUNNING;
    run->has_started = true;
    if (run->seccomp_fd >= 0)
        run->on_seccomp = daemon_watch(run->daemon, run->seccomp_fd, run_on_seccomp, run);
    announce(run);
    run->spec = NULL;
    run->compiled = NULL;
    arena_release(&run->launch_arena);
    return 0;
}

static void on_init_message(int fd, short what, void *context)
{
    struct run *run = context;
    Message *message = NULL;
    struct error err;
    const int result = channel_receive(&run->box.init, &run->arena, &message, &err);

    (void)fd;
    (void)what;
    if (result == -EAGAIN)
        return;
    if (result == 0 && message->body_case == MESSAGE__BODY_READY && run->phase == RUN_PREPARING) {
        run->seccomp_fd = channel_take_fd(&run->box.init, 0);
        if (start(run, &err) < 0)
            run_fail(run, err.text);
        return;
    }
    if (result == 0 && message->body_case == MESSAGE__BODY_EXITED)
        run->exited = message->exited;
    /* Its last word has been heard, or there will be none. */
    daemon_unwatch(&run->on_message);
    run->on_exit = daemon_watch(run->daemon, run->box.init_pidfd, on_exit_seen, run);
}

/* ---- Preparing ---- */

static int make_state_dir(struct run *run, int *out_denials_mount, struct error *err)
{
    const int states_fd = run->daemon->states_fd;

    if (mkdirat(states_fd, run->state->id, S_IRWXU) < 0 ||
        (run->state_fd = openat(states_fd, run->state->id, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) <
            0 ||
        (run->denials_fd = openat(run->state_fd, RUN_DENIALS_FILE,
                                  O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, DENIALS_MODE)) < 0 ||
        (*out_denials_mount =
             open_tree(run->state_fd, RUN_DENIALS_FILE, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC)) < 0)
        return error_set(err, errno, "cannot make the sandbox's state in %s: %m",
                         run->daemon->layout.run_dir);
    return 0;
}

static int describe_launch(struct run *run, Launch *launch, struct error *err)
{
    const bool no_memfd =
        run->compiled->exec_listed && run->state->regime->engine != ENGINE_KIND__LSM;

    launch->user = run->state->user;
    launch->seccomp = no_memfd ? run->daemon->seccomp_no_memfd : run->daemon->seccomp;
    launch->terminal_fds = run->spec->terminal_fds;
    launch->umask = run->spec->umask;
    launch->ignored_signals = run->spec->ignored_signals;
    launch->blocked_signals = run->spec->blocked_signals;
    return peer_bequeath(&run->launch_arena, &run->client->peer, launch, err);
}

static int prepare(struct run *run, struct error *err)
{
    struct channel *from = &run->client->channel;
    SCOPED(scope_close)
    const int in = channel_take_fd(from, 0), out = channel_take_fd(from, 1),
              errors = channel_take_fd(from, 2);
    SCOPED(scope_close) const int client_fd = channel_take_fd(from, 3);
    SCOPED(scope_close)
    const int pins_fd = open(engine_pin_dir(run->daemon->engine), O_PATH | O_DIRECTORY | O_CLOEXEC);
    SCOPED(scope_close) int denials_mount = -1;
    Launch launch = LAUNCH__INIT;
    LaunchOrder order = LAUNCH_ORDER__INIT;

    if (pins_fd < 0)
        return error_set(err, errno, "cannot open %s: %m", engine_pin_dir(run->daemon->engine));
    if (describe_launch(run, &launch, err) < 0 || make_state_dir(run, &denials_mount, err) < 0 ||
        cgroup_create(run->daemon->cgroups, run->state->id, run->state->regime->resources,
                      &run->cgroup, err) < 0)
        return error_result(err);
    order.launch = &launch;
    order.plan = run->compiled->plan;

    const struct provider_request request = {
        &order,
        &run->cgroup,
        { in, out, errors },
        { client_fd, denials_mount, pins_fd },
        run->client->peer.mount_namespace_fd,
        run->client->peer.network_namespace_fd,
        run->daemon->init_image_fd,
    };

    if (run->provider->prepare(&request, &run->box, err) < 0)
        return error_result(err);

    run->phase = RUN_PREPARING;
    run->on_message = daemon_watch(run->daemon, run->box.init.fd, on_init_message, run);
    return 0;
}

/* ---- Compiling ---- */

static int check_quotas(const struct run *run, struct error *err)
{
    size_t count = 0, cells = 0;

    for (const struct run *other = run->daemon->runs; other; other = other->next) {
        count += other->caller_uid == run->caller_uid;
        cells += other->caller_uid == run->caller_uid ? other->table_cells : 0;
    }
    /* A sandbox can outlast its client's connection, so counting those is not enough. */
    if (run->caller_uid != 0 && count > DAEMON_MAX_CLIENTS)
        return error_set(err, EDQUOT,
                         "user %u has %d sandboxes already, which is the limit; end some",
                         run->caller_uid, DAEMON_MAX_CLIENTS);
    if (run->caller_uid != 0 && cells > DAEMON_MAX_TABLE_CELLS)
        return error_set(err, EDQUOT,
                         "the policies of user %u's sandboxes would take more than %zu MiB of "
                         "kernel memory; end some, or use fewer rules",
                         run->caller_uid, DAEMON_MAX_TABLE_CELLS * sizeof(uint32_t) >> 20);
    return 0;
}

static char *problem_text(struct arena *arena, enum probe probe, const struct proof *proof)
{
    return arena_printf(arena, "%s\nto get it, %s", proof->problem.text,
                        probe_describe(probe)->remedy);
}

static int require(struct run *run, enum probe probe, struct error *err)
{
    const struct proof *proof = host_prove(run->daemon, probe);

    return proof->works ? 0
                        : error_set(err, ENOTSUP, "%s enforcement does not work on this host: %s",
                                    probe_describe(probe)->name,
                                    problem_text(&run->launch_arena, probe, proof));
}

static int accept_compiled(struct run *run, Compiled *compiled, struct error *err)
{
    if (compiled->failure[0])
        return error_set(err, EINVAL, "%s", compiled->failure);
    if (!compiled->plan || !compiled->regime || !compiled->regime->resources)
        return error_set(err, EPROTO, "the policy compiler gave an incomplete answer");

    const ProtobufCBinaryData regime = record_pack(&run->launch_arena, &compiled->regime->base);

    run->compiled = compiled;
    run->state->regime =
        (Regime *)record_unpack(&run->arena, &regime__descriptor, regime.data, regime.len);
    run->table_cells = compiled->table.len / sizeof(uint32_t);
    if (check_quotas(run, err) < 0 || require(run, PROBE_NETWORK, err) < 0)
        return error_result(err);
    return require(run, compiled->regime->engine == ENGINE_KIND__LSM ? PROBE_LSM : PROBE_LANDLOCK,
                   err);
}

static void on_compiled(int fd, short what, void *context)
{
    struct run *run = context;
    struct daemon *daemon = run->daemon;
    ProtobufCMessage *compiled = NULL;
    struct error err;
    const int result = channel_receive_as(&run->compiler.channel, &run->launch_arena,
                                          &compiled__descriptor, &compiled, &err);

    (void)fd;
    (void)what;
    if (result == -EAGAIN)
        return;
    daemon_unwatch(&run->on_message);
    child_end(&run->compiler);
    if (result < 0)
        run_fail(run,
                 "the process that compiles the policy was killed, or ran out of time or memory");
    else if (accept_compiled(run, (Compiled *)compiled, &err) < 0 || prepare(run, &err) < 0)
        run_fail(run, err.text);
    /* While the init works. If this fails, the next run says why. */
    child_spawn(&daemon->spare_compiler, daemon->compiler_image_fd, &err);
}

static int compile(struct run *run, struct error *err)
{
    struct daemon *daemon = run->daemon;
    const struct proof *lsm = &daemon->proofs[PROBE_LSM];
    const char *picket_dirs[LAYOUT_PICKET_DIRS];
    const int fds[] = { run->client->peer.mount_namespace_fd,
                        run->client->peer.network_namespace_fd };
    CompileJob job = COMPILE_JOB__INIT;

    layout_picket_dirs(&daemon->layout, picket_dirs);
    job.spec = (SandboxSpec *)run->spec;
    job.user = run->state->user;
    job.sandbox = run->state->id;
    job.picket_dirs = (char **)picket_dirs;
    job.n_picket_dirs = LAYOUT_PICKET_DIRS;
    job.lsm_problem = lsm->works ? NULL : problem_text(&run->launch_arena, PROBE_LSM, lsm);
    job.cgroups = daemon->cgroups;
    run->compiler = MOVE(daemon->spare_compiler, CHILD_NONE);
    if (child_ask(&run->compiler, daemon->compiler_image_fd, &job.base, fds, COUNT_OF(fds), err) <
        0)
        return error_within(err, "the policy compiler");
    run->on_message = daemon_watch(daemon, run->compiler.channel.fd, on_compiled, run);
    return 0;
}

static int check_request(const struct client *client, const SandboxSpec *spec, struct error *err)
{
    const uint32_t uid = client->peer.identity->uid;
    struct statx st;

    if (spec->user && uid != 0)
        return error_set(err, EPERM, "only root may run a sandbox as another user");
    if (client->channel.fd_count != REQUEST_FDS || strlen(spec->name) > MAX_NAME)
        return error_set(err, EINVAL,
                         "the request needs %d descriptors, and a name of at most %d bytes",
                         REQUEST_FDS, MAX_NAME);
    /* Paths from a directory of the host's would pass under every mount of the sandbox. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (statx(client->channel.fds[fd], "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE,
                  &st) == 0 &&
            S_ISDIR(st.stx_mode))
            return error_set(err, EISDIR,
                             "descriptor %d is a directory, which a sandbox is never given", fd);
    for (const struct run *other = client->daemon->runs; other && spec->name[0];
         other = other->next)
        if (other->state->user->uid == (spec->user ? spec->user->uid : uid) &&
            strcmp(other->state->name, spec->name) == 0)
            return error_set(err, EEXIST, "the name '%s' is in use by sandbox %s; choose another",
                             spec->name, other->state->id);
    return 0;
}

void run_begin(struct client *client, const SandboxSpec *spec)
{
    uint8_t random[ID_BYTES];
    struct error err;

    if (check_request(client, spec, &err) < 0) {
        client_refuse(client, err.text);
        return;
    }

    struct run *run = run_new(client->daemon, NULL);
    const ProtobufCBinaryData user = record_pack(
        &run->launch_arena, spec->user ? &spec->user->base : &client->peer.identity->base);

    randombytes_buf(random, sizeof(random));
    run->state = RECORD_NEW(&run->arena, SandboxState, sandbox_state);
    run->state->version = RECORD_VERSION;
    run->state->id = sodium_bin2hex(arena_alloc(&run->arena, 2 * ID_BYTES + 1), 2 * ID_BYTES + 1,
                                    random, ID_BYTES);
    run->state->name = arena_strdup(&run->arena, spec->name);
    run->state->user =
        (Identity *)record_unpack(&run->arena, &identity__descriptor, user.data, user.len);
    run->caller_uid = client->peer.identity->uid;
    run->spec = spec;
    run->client = client;
    client->run = run;
    if (compile(run, &err) < 0)
        run_fail(run, err.text);
}

void run_lose_client(struct run *run)
{
    run->client = NULL;
    run->spec = NULL;
    /* The init ends a running sandbox, when the client's other socket closes. */
    if (run->phase < RUN_RUNNING)
        run_end(run);
}
