/* agent/daemon/run_events.c: turn what happens in a sandbox into events, and send them on. */
#include <fcntl.h>
#include <string.h>

#include "agent/daemon/journal.h"
#include "agent/daemon/run.h"
#include "audit/denial.h"
#include "audit/recent.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/scope.h"
#include "engine/inference.h"
#include "engine/openings.h"
#include "engine/seccomp.h"
#include "sandbox/identity.h"
#include "sandbox/process.h"

enum { MAX_CGROUP_FILE = 1 << 20 };

const char *run_engine_name(const struct run *run)
{
    return probe_describe(run->state->regime->engine == ENGINE_KIND__LSM ? PROBE_LSM
                                                                         : PROBE_LANDLOCK)
        ->name;
}

static const char *unless_empty(const char *text)
{
    return text[0] ? text : NULL;
}

/* The client of an attach or a detach waits for one reply. */
static struct client *reader_of(const struct run *run)
{
    return run_is_attached(run) ? NULL : run->client;
}

static void describe_sandbox(const struct run *run, struct audit_event *event)
{
    const SandboxState *state = run->state;
    const Container *container = state->foreign ? state->foreign->container : NULL;

    event->sandbox = state->id;
    event->sandbox_name = unless_empty(state->name);
    event->has_owner = true;
    event->owner = state->user->uid;
    if (container)
        event->container = (struct event_container){ container->id, unless_empty(container->name),
                                                     unless_empty(container->image) };
    if (state->regime) {
        event->policy = state->regime->policy;
        event->policy_sha256 = state->regime->policy_sha256;
        event->engine = run_engine_name(run);
    }
}

void run_emit(struct run *run, struct audit_event event)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct client *reader = reader_of(run);
    EventLine line = EVENT_LINE__INIT;

    describe_sandbox(run, &event);
    line.json = journal_append(&arena, run->daemon, &event);
    if (event.verdict == EVENT_DENIED && run->denials_fd >= 0)
        recent_append(run->denials_fd, line.json);
    if (reader && event.kind != EVENT_LIFECYCLE && client_is_behind(reader))
        run->unsent_count += event.count;
    else if (reader)
        client_send(reader, CHANNEL_MESSAGE(EVENT, event, &line));
}

/* The log has them, so this is the client's alone. */
void run_emit_unsent(struct run *run)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    EventLine line = EVENT_LINE__INIT;
    struct audit_event event = { .time_ns = clock_ns(CLOCK_REALTIME),
                                 .host = run->daemon->host,
                                 .kind = EVENT_LOSS,
                                 .reason = "slow-reader",
                                 .count = MOVE(run->unsent_count, 0) };

    if (event.count == 0 || !reader_of(run))
        return;
    describe_sandbox(run, &event);
    line.json = event_to_json(&arena, &event);
    client_send(run->client, CHANNEL_MESSAGE(EVENT, event, &line));
}

void run_describe_rule(const struct run *run, uint32_t number, struct audit_event *event)
{
    const Regime *regime = run->state->regime;
    const RuleLabel *label = number < regime->n_labels ? regime->labels[number] : NULL;

    event->rule = label ? label->rule : "default";
    if (!event->reason && label && label->reason[0])
        event->reason = label->reason;
}

static bool is_real_denial(struct arena *arena, const struct run *run, struct engine_denial *denial)
{
    /* Behind a container's masks there is nothing of the host's. */
    SCOPED(scope_close)
    const int host_root_fd = run->state->foreign ? -1 : open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    const struct inference_view view = { engine_table(run->confinement), run->box.root_fd,
                                         run->state->foreign ? run->box.root_fd : host_root_fd };

    identity_borrow(run_user(run));

    const bool is_denial = inference_judge(arena, &view, denial);

    identity_borrow(NULL);
    return is_denial;
}

static void on_denial(void *owner, const struct engine_denial *recorded)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct run *run = owner;
    struct engine_denial denial = *recorded;
    const bool is_inferred = denial.record.attempt.cause == CAUSE_INFERRED;

    if (is_inferred && !is_real_denial(&arena, run, &denial))
        return;

    struct audit_event event = denial_event(&arena, &denial.record, denial.target, denial.to);
    const struct attempt *attempt = &denial.record.attempt;

    run_describe_rule(run, attempt->rule, &event);
    if (attempt->op == DENIAL_CONNECT || attempt->op == DENIAL_SEND)
        event.name =
            openings_name(&arena, run->daemon->engine, run->confinement, &attempt->endpoint);
    if (event.name && !event.reason &&
        names_is_special((const uint8_t *)attempt->endpoint.address_be))
        event.reason = "special-address";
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

void run_describe_thread(struct arena *arena, const struct run *run, uint32_t thread,
                         struct audit_event *event)
{
    SCOPED(scope_close) const int fd = process_open((int)thread);
    const char *mark = arena_printf(arena, "/%s", run->cgroup.name ?: run->state->id);
    const char *status = process_status(arena, fd);
    char *cgroups = NULL, *exe = arena_alloc(arena, PATH_MAX);

    event->has_uid = !run_is_attached(run);
    event->uid = run_user(run)->uid;
    event->pid = thread;
    /* If it did not wait, its number may be a stranger's by now. */
    if (file_read(arena, fd, "cgroup", MAX_CGROUP_FILE, &cgroups, NULL) < 0 ||
        !strstr(cgroups, mark) || !status[0])
        return;
    event->pid = process_number(status, "Tgid");
    event->ppid = process_number(status, "PPid");
    event->has_uid = true;
    event->uid = process_number(status, "Uid");
    if (readlinkat(fd, "exe", exe, PATH_MAX - 1) > 0)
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
                                 .count = 1 };

    run_describe_thread(&arena, run, refusal.thread, &event);
    run_emit(run, event);
    seccomp_refuse(fd, &refusal);
}
