/* agent/daemon/run_adopt.c: take over what an earlier supervisor left. */
#include <fcntl.h>

#include "agent/daemon/run.h"
#include "base/scope.h"
#include "sandbox/record.h"

static int adopt(struct run *run, struct error *err)
{
    const struct engine_request request = { .cgroup = run->cgroup.id,
                                            .listener = &run_listener,
                                            .owner = run };
    ProtobufCMessage *saved = NULL;

    if (record_load(&run->arena, run->state_fd, RUN_STATE_FILE, &sandbox_state__descriptor, &saved,
                    err) < 0)
        return error_result(err);

    SandboxState *state = (SandboxState *)saved;

    if (!state->user || !state->regime || !state->regime->resources)
        return error_set(err, EBADMSG, "its saved state is incomplete");
    state->id = run->state->id;
    run->state = state;
    if (engine_adopt(run->daemon->engine, &request, &run->confinement, err) < 0)
        return error_result(err);
    run->caller_uid = state->user->uid;
    run->table_cells = engine_table(run->confinement).count;
    run->denials_fd = openat(run->state_fd, RUN_DENIALS_FILE, O_RDWR | O_APPEND | O_CLOEXEC);
    if (run->provider->adopt(state->init_pid, &run->box, err) < 0)
        return error_result(err);
    /* Its client's mount namespace is no longer known, so ours stands in for it. */
    return run_resolver_open(
        run, open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC),
        open(arena_printf(&run->arena, "/proc/%d/ns/net", state->init_pid), O_RDONLY | O_CLOEXEC),
        err);
}

/* A sandbox whose policy cannot be vouched for is ended. */
static void take_over(struct daemon *daemon, const char *id)
{
    struct run *run = run_new(daemon);
    struct error err;

    run->state->id = arena_strdup(&run->arena, id);
    run->state->user = RECORD_NEW(&run->arena, Identity, identity);
    run->state_fd = openat(daemon->states_fd, id, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (cgroup_open(daemon->cgroups, run->state->id, &run->cgroup, &err) < 0 ||
        !cgroup_is_populated(&run->cgroup)) {
        run_end(run);
    } else if (adopt(run, &err) < 0) {
        daemon_say("ending sandbox %s, which cannot be adopted: %s", id, err.text);
        run_await_kill(run); /* it must be gone before its table is */
        run_end(run);
    } else {
        daemon_say("adopted sandbox %s", id);
        run->phase = RUN_RUNNING;
        run->has_started = true;
    }
}

void run_adopt_all(struct daemon *daemon)
{
    const int fd = openat(daemon->states_fd, ".", O_RDONLY | O_CLOEXEC);
    SCOPED(scope_closedir) DIR *states = fd < 0 ? NULL : fdopendir(fd);

    for (const struct dirent *entry; states && (entry = readdir(states));)
        if (entry->d_name[0] != '.')
            take_over(daemon, entry->d_name);
    engine_finish_adopting(daemon->engine);
}
