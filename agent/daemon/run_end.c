/* agent/daemon/run_end.c: end a sandbox, say how it ended, and leave nothing of it. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>

#include "agent/daemon/run.h"
#include "base/clock.h"
#include "base/scope.h"
#include "sandbox/record.h"

enum { FIRST_RETRY_US = 100, LAST_RETRY_US = 100000, MIB = 1 << 20 };

static const char *const endings[] = {
    [EXITED__HOW__EXITED] = "exited",
    [EXITED__HOW__SIGNALED] = "signaled",
    [EXITED__HOW__TIMED_OUT] = "timeout",
    [EXITED__HOW__NOT_FOUND] = "not-found",
    [EXITED__HOW__NOT_EXECUTABLE] = "not-executable",
    [EXITED__HOW__FAILED] = "failed",
    [EXITED__HOW__ABANDONED] = "abandoned",
};

static void stop_watching(struct run *run)
{
    daemon_unwatch(&run->on_message);
    daemon_unwatch(&run->on_exit);
    daemon_unwatch(&run->on_seccomp);
    daemon_unwatch(&run->on_retry);
    child_end(&run->compiler);
}

static void discard(struct run *run)
{
    struct run **link = &run->daemon->runs;

    while (*link != run)
        link = &(*link)->next;
    *link = run->next;
    if (run->client)
        run->client->run = NULL;
    stop_watching(run);
    run_resolver_close(&run->resolver);
    run->provider->release(&run->box);
    cgroup_close(&run->cgroup);
    scope_close(&run->seccomp_fd);
    scope_close(&run->denials_fd);
    scope_close(&run->state_fd);
    arena_release(&run->launch_arena);
    arena_release(&run->arena);
    free(run);
}

static void remove_state(struct run *run)
{
    if (run->state_fd < 0)
        return;
    unlinkat(run->state_fd, RUN_STATE_FILE, 0);
    unlinkat(run->state_fd, RUN_STATE_FILE ".new", 0);
    unlinkat(run->state_fd, RUN_DENIALS_FILE, 0);
    unlinkat(run->daemon->states_fd, run->state->id, AT_REMOVEDIR);
}

static void add_limits(struct run *run, Finished *finished)
{
    const Resources *resources = run->state->regime->resources;
    const uint64_t killed =
        resources->memory_bytes ? cgroup_limit_hits(&run->cgroup, CGROUP_MEMORY) : 0;
    const uint64_t refused = resources->pids ? cgroup_limit_hits(&run->cgroup, CGROUP_PIDS) : 0;
    struct arena *arena = &run->arena;

    if (killed)
        ARENA_APPEND(
            arena, finished->limits, finished->n_limits,
            arena_printf(arena,
                         "the memory limit of %.10g MiB was reached, and the kernel killed %" PRIu64
                         " process%s; to allow more, raise resources.memory",
                         (double)resources->memory_bytes / MIB, killed, killed == 1 ? "" : "es"));
    if (refused)
        ARENA_APPEND(
            arena, finished->limits, finished->n_limits,
            arena_printf(arena,
                         "the pids limit of %u was reached, and the kernel refused %" PRIu64
                         " new process%s or threads; to allow more, raise resources.pids",
                         resources->pids, refused, refused == 1 ? "" : "es"));
}

/* For an init that was killed before it could speak. */
static Exited *presume_exit(struct run *run)
{
    Exited *exited = RECORD_NEW(&run->arena, Exited, exited);

    exited->how = run->was_overdue ? EXITED__HOW__TIMED_OUT : EXITED__HOW__SIGNALED;
    exited->status = run->was_overdue ? INIT_STATUS_TIMEOUT : INIT_STATUS_SIGNAL + SIGKILL;
    exited->text = arena_strdup(
        &run->arena, run->was_overdue ? "the timeout ended the command"
                                      : "the sandbox's init was killed, and the command with it");
    return exited;
}

static void finish(struct run *run)
{
    Finished finished = FINISHED__INIT;

    engine_release(run->daemon->engine, run->confinement);
    if (run->has_started) {
        finished.exited = run->exited ?: presume_exit(run);
        add_limits(run, &finished);
        run_emit_unsent(run);
        run_emit(run,
                 (struct audit_event){ .kind = EVENT_LIFECYCLE,
                                       .op = "end",
                                       .count = 1,
                                       .has_status = true,
                                       .status = finished.exited->status,
                                       .reason = (size_t)finished.exited->how < COUNT_OF(endings)
                                                     ? endings[finished.exited->how]
                                                     : NULL });
    }
    cgroup_remove(&run->cgroup);
    remove_state(run);
    if (run->client && run->has_started)
        client_dismiss(run->client, CHANNEL_MESSAGE(FINISHED, finished, &finished));
    else if (run->client)
        client_refuse(run->client,
                      run->failure
                          ?: run->exited
                             ? run->exited->text
                             : "the sandbox's init was killed before the command started");
    discard(run);
}

static void on_retry(int fd, short what, void *context)
{
    (void)fd;
    (void)what;
    run_end(context);
}

/* The policy is lifted only from an empty cgroup. */
void run_end(struct run *run)
{
    run->phase = RUN_ENDING;
    stop_watching(run);
    if (cgroup_is_populated(&run->cgroup)) {
        cgroup_kill(&run->cgroup);
    } else if (run_resolver_finish(run)) {
        finish(run);
        return;
    }
    run->retry_us = run->retry_us == 0              ? FIRST_RETRY_US
                    : run->retry_us < LAST_RETRY_US ? 2 * run->retry_us
                                                    : run->retry_us;
    run->on_retry = memory_or_abort(evtimer_new(run->daemon->loop, on_retry, run));
    evtimer_add(run->on_retry, &(struct timeval){ .tv_usec = run->retry_us });
}

void run_fail(struct run *run, const char *text)
{
    run->failure = arena_strdup(&run->arena, text);
    run_end(run);
}

void run_tick(struct run *run)
{
    if (run->phase != RUN_RUNNING)
        return;
    run_resolver_tick(run);
    if (run->client && !client_is_behind(run->client))
        run_emit_unsent(run);
    if (run->state->deadline_ms && clock_monotonic_ms() > run->state->deadline_ms) {
        run->was_overdue = true;
        cgroup_kill(&run->cgroup);
    }
    /* An adopted sandbox's init is no child of ours, and has no line to us. */
    if (run->box.init_pidfd < 0 && !cgroup_is_populated(&run->cgroup))
        run_end(run);
}

void run_await_kill(struct run *run)
{
    enum { PATIENCE_US = 1000000, PAUSE_US = 1000 };

    cgroup_kill(&run->cgroup);
    for (unsigned waited = 0; waited < PATIENCE_US && cgroup_is_populated(&run->cgroup);
         waited += PAUSE_US)
        usleep(PAUSE_US);
}

void run_leave(struct run *run)
{
    if (run->phase != RUN_RUNNING)
        run_await_kill(run);
    run->failure = run->failure ?: "picketd is stopping";
    if (cgroup_is_populated(&run->cgroup))
        discard(run);
    else
        finish(run);
}
