/* sandbox/ledger.c: log a thing and tick it off as one step. */
#include "sandbox/ledger.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/scope.h"

#define LEDGER_FILE "ledger"

struct ledger *ledger_open(int dir_fd)
{
    SCOPED(scope_close)
    const int fd =
        openat(dir_fd, LEDGER_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    /* A page with no room behind it would be a SIGBUS. */
    const int flags = posix_fallocate(fd, 0, sizeof(struct ledger)) == 0
                          ? MAP_SHARED
                          : MAP_PRIVATE | MAP_ANONYMOUS;
    struct ledger *ledger = mmap(NULL, sizeof(*ledger), PROT_READ | PROT_WRITE, flags, fd, 0);

    ledger = memory_or_abort(ledger == MAP_FAILED ? NULL : ledger);
    if (ledger->version != LEDGER_VERSION)
        *ledger = (struct ledger){ .version = LEDGER_VERSION };
    return ledger;
}

/* A kill is like a signal: it sees our stores in the order that the compiler left them. */
void ledger_advance(struct ledger *ledger, enum ledger_stage stage)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    ledger->stage = stage;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

void ledger_intend(struct ledger *ledger, const struct ledger_entry *entry)
{
    ledger_advance(ledger, LEDGER_IDLE);
    ledger->seq = 0;
    ledger->entry = *entry;
    ledger_advance(ledger, LEDGER_INTENDED);
}

void ledger_place(struct ledger *ledger, uint64_t seq)
{
    ledger->seq = seq;
}

void ledger_settle(struct ledger *ledger, uint64_t next_seq)
{
    if (ledger->stage == LEDGER_INTENDED)
        ledger_advance(ledger,
                       ledger->seq && ledger->seq < next_seq ? LEDGER_LOGGED : LEDGER_UNLOGGED);
}
