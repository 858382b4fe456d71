/* agent/daemon/run_notes.c: the system calls that a sandbox is refused, and the page on which its
 * init notes what no supervisor was there to hear. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "agent/daemon/run.h"
#include "base/scope.h"
#include "engine/seccomp.h"
#include "sandbox/record.h"
#include "sandbox/refusal.h"

#define NOTES_FILE "notes"

/* Returns the descriptor, or -1 with errno. */
static int map_notes(int state_fd, int flags, struct init_notes **out)
{
    SCOPED(scope_close)
    int fd = openat(state_fd, NOTES_FILE, O_RDWR | O_CLOEXEC | flags, S_IRUSR | S_IWUSR);

    if (fd < 0 || (errno = posix_fallocate(fd, 0, sizeof(**out))) != 0)
        return -1;

    void *notes = mmap(NULL, sizeof(**out), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (notes == MAP_FAILED)
        return -1;
    *out = notes;
    return MOVE(fd, -1);
}

int run_make_notes(struct run *run, int *out_fd, struct error *err)
{
    *out_fd = map_notes(run->state_fd, O_CREAT, &run->notes);
    return *out_fd < 0 ? error_set(err, errno, "cannot make the sandbox's notes in %s: %m",
                                   run->daemon->layout.run_dir)
                       : 0;
}

void run_find_notes(struct run *run)
{
    SCOPED(scope_close) const int fd = map_notes(run->state_fd, 0, &run->notes);
}

void run_close_notes(struct run *run)
{
    if (run->notes)
        munmap(MOVE(run->notes, NULL), sizeof(*run->notes));
}

static struct audit_event refusal_event(struct arena *arena, int number, uint64_t count)
{
    return (struct audit_event){ .kind = EVENT_PRIVILEGE,
                                 .op = "syscall",
                                 .verdict = EVENT_DENIED,
                                 .target = seccomp_call_name(arena, number),
                                 .rule = "default",
                                 .count = count };
}

void run_on_seccomp(int fd, short what, void *context)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct run *run = context;
    const int result = refusal_take(fd, &run->notes->in_hand);
    const struct seccomp_notif call = run->notes->in_hand;

    (void)what;
    if (result == -EPIPE)
        daemon_unwatch(&run->on_seccomp);
    if (result < 0)
        return;

    struct audit_event event = refusal_event(&arena, call.data.nr, 1);

    run_describe_thread(&arena, run, call.pid, &event);
    run_emit(run, event);
    refusal_answer(fd, &call);
}

void run_finish_refusal(struct run *run, const struct ledger_entry *entry)
{
    if (run->notes && entry->values[0] < INIT_NOTED_CALLS)
        run->notes->logged[entry->values[0]] = (uint32_t)entry->values[1];
}

void run_read_notes(struct run *run)
{
    for (int number = 0; run->notes && number < INIT_NOTED_CALLS; number++) {
        const uint32_t refused = __atomic_load_n(&run->notes->refused[number], __ATOMIC_RELAXED);

        if (refused == run->notes->logged[number])
            continue;

        SCOPED(arena_release) struct arena arena = { 0 };
        struct ledger_entry entry = { LEDGER_REFUSAL, .values = { (uint64_t)number, refused } };

        snprintf(entry.sandbox, sizeof(entry.sandbox), "%s", run->state->id);
        ledger_intend(run->daemon->ledger, &entry);
        run_emit(run, refusal_event(&arena, number, refused - run->notes->logged[number]));
        run_finish_refusal(run, &entry);
        ledger_advance(run->daemon->ledger, LEDGER_IDLE);
    }
    if (run->notes && !run->exited && __atomic_load_n(&run->notes->has_exited, __ATOMIC_ACQUIRE)) {
        run->exited = RECORD_NEW(&run->arena, Exited, exited);
        run->exited->how = (Exited__How)run->notes->how;
        run->exited->status = run->notes->status;
    }
}
