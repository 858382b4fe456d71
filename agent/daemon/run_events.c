/* agent/daemon/run_events.c: turn what happens in a sandbox into events, and send them on. */
#include <fcntl.h>
#include <string.h>

#include "agent/daemon/run.h"
#include "audit/denial.h"
#include "audit/recent.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/scope.h"
#include "engine/inference.h"
#include "engine/seccomp.h"
#include "sandbox/identity.h"

enum { MAX_STATUS_FILE = 1 << 20 };

const char *run_engine_name(const struct run *run)
{
    return probe_describe(run->state->regime->engine == ENGINE_KIND__LSM ? PROBE_LSM
                                                                         : PROBE_LANDLOCK)
        ->name;
}

static void deliver(struct run *run, struct audit_event *event)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const SandboxState *state = run->state;
    EventLine line = EVENT_LINE__INIT;

    event->seq = ++run->daemon->last_seq;
    event->time_ns = event->time_ns ?: clock_ns(CLOCK_REALTIME);
    event->host = run->daemon->host;
    event->sandbox = state->id;
    event->sandbox_name = state->name[0] ? state->name : NULL;
    event->policy = state->regime->policy;
    event->policy_sha256 = state->regime->policy_sha256;
    event->engine = run_engine_name(run);
    line.json = event_to_json(&arena, event);
    if (event->verdict == EVENT_DENIED)
        recent_append(run->denials_fd, line.json);
    if (run->client)
        client_send(run->client, CHANNEL_MESSAGE(EVENT, event, &line));
}

void run_emit(struct run *run, struct audit_event event)
{
    if (run->client && event.kind != EVENT_LIFECYCLE && client_is_behind(run->client))
        run->unsent_count += event.count;
    else
        deliver(run, &event);
}

void run_emit_unsent(struct run *run)
{
    if (run->unsent_count > 0)
        deliver(run, &(struct audit_event){ .kind = EVENT_LOSS,
                                            .reason = "slow-reader",
                                            .count = MOVE(run->unsent_count, 0) });
}

static bool is_real_denial(struct arena *arena, const struct run *run, struct engine_denial *denial)
{
    SCOPED(scope_close) const int host_root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    const struct inference_view view = { engine_table(run->confinement), run->box.root_fd,
                                         host_root_fd };

    identity_borrow(run->state->user);

    const bool is_denial = inference_judge(arena, &view, denial);

    identity_borrow(NULL);
    return is_denial;
}

static void on_denial(void *owner, const struct engine_denial *recorded)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct run *run = owner;
    const Regime *regime = run->state->regime;
    struct engine_denial denial = *recorded;
    const bool is_inferred = denial.record.attempt.cause == CAUSE_INFERRED;

    if (is_inferred && !is_real_denial(&arena, run, &denial))
        return;

    struct audit_event event = denial_event(&arena, &denial.record, denial.target, denial.to);
    const uint32_t rule = denial.record.attempt.rule;
    const RuleLabel *label = rule < regime->n_labels ? regime->labels[rule] : NULL;

    event.rule = label ? label->rule : "default";
    event.reason = event.reason ?: label && label->reason[0] ? label->reason : NULL;
    event.count = denial.count;
    event.inferred = is_inferred;
    run_emit(run, event);
}

static void on_loss(void *owner, uint64_t count)
{
    run_emit(owner,
             (struct audit_event){ .kind = EVENT_LOSS, .reason = "kernel-buffer", .count = count });
}

const struct engine_listener run_listener = { on_denial, on_loss };

static uint32_t status_field(const char *status, const char *name)
{
    const char *line = strstr(status, name);

    return line ? (uint32_t)strtoul(line + strlen(name), NULL, 0) : 0;
}

static void describe_thread(struct arena *arena, uint32_t thread, struct audit_event *event)
{
    char *status = NULL, *exe = arena_alloc(arena, PATH_MAX);

    if (file_read(arena, AT_FDCWD, arena_printf(arena, "/proc/%u/status", thread), MAX_STATUS_FILE,
                  &status, NULL) == 0) {
        event->pid = status_field(status, "\nTgid:");
        event->ppid = status_field(status, "\nPPid:");
    }
    if (readlink(arena_printf(arena, "/proc/%u/exe", thread), exe, PATH_MAX - 1) > 0)
        event->exe = exe;
}

void run_on_seccomp(int fd, short what, void *context)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct run *run = context;
    struct seccomp_refusal refusal;
    const int result = seccomp_next_refusal(&arena, fd, &refusal);

    (void)what;
    if (result == -EPIPE)
        daemon_unwatch(&run->on_seccomp);
    if (result < 0)
        return;

    struct audit_event event = { .kind = EVENT_PRIVILEGE,
                                 .op = "syscall",
                                 .verdict = EVENT_DENIED,
                                 .target = refusal.call,
                                 .rule = "default",
                                 .count = 1,
                                 .has_uid = true,
                                 .uid = run->state->user->uid };

    describe_thread(&arena, refusal.thread, &event);
    run_emit(run, event);
    seccomp_refuse(fd, &refusal);
}
