/* agent/init/notes.c: stand in for a supervisor that has gone, and leave notes for the next. */
#include <sys/mman.h>

#include "agent/init/init.h"
#include "base/scope.h"
#include "sandbox/refusal.h"

int notes_open(struct init *init, struct error *err)
{
    SCOPED(scope_close) const int fd = channel_take_fd(&init->supervisor, INIT_FD_NOTES);
    void *notes = mmap(NULL, sizeof(*init->notes), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (notes == MAP_FAILED || madvise(notes, sizeof(*init->notes), MADV_DONTFORK) < 0)
        return error_set(err, errno, "cannot map the sandbox's notes: %m");
    init->notes = notes;
    return 0;
}

static void refuse(const struct init *init, const struct seccomp_notif *call)
{
    if (refusal_answer(init->listener_fd, call) && (unsigned)call->data.nr < INIT_NOTED_CALLS)
        __atomic_fetch_add(&init->notes->refused[call->data.nr], 1, __ATOMIC_RELAXED);
}

void notes_take_over(struct init *init)
{
    channel_close(&init->supervisor);
    /* A call that it had taken would otherwise wait for ever. */
    refuse(init, &init->notes->in_hand);
}

void notes_refuse_next(const struct init *init)
{
    struct seccomp_notif call;

    if (refusal_take(init->listener_fd, &call) == 0)
        refuse(init, &call);
}

void notes_sign_off(const struct init *init, const Exited *exited)
{
    if (!init->notes)
        return;
    init->notes->how = exited->how;
    init->notes->status = exited->status;
    __atomic_store_n(&init->notes->has_exited, 1, __ATOMIC_RELEASE);
}
