/* agent/daemon/unlogged.c: counts of what the log could not take, kept until it can be told. */
#include "agent/daemon/unlogged.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/scope.h"

/* In the run directory, which is usually not on the disk that is full. */
#define UNLOGGED_FILE "unlogged"

enum { UNLOGGED_VERSION = 1, SLOT_TORN = 0, SLOT_NO_OWNER, SLOT_FIRST_OWNER, SLOTS = 1000 };

/* A kill sees our stores in the order that the compiler left them, so the whole is volatile. */
struct unlogged {
    volatile struct {
        uint32_t version;
        uint32_t used;                   /* later slots are empty */
        uint32_t adding_slot, told_slot; /* which slots the next two are about */
        uint64_t adding_total, told_seq; /* 0 but during that step */
        struct {
            uint64_t owner, count;
        } slots[SLOTS];
    };
};

static void finish_adding(struct unlogged *unlogged)
{
    unlogged->slots[unlogged->adding_slot].count = unlogged->adding_total;
    unlogged->adding_total = 0;
}

struct unlogged *unlogged_open(int dir_fd, const struct ledger *ledger)
{
    SCOPED(scope_close)
    const int fd =
        openat(dir_fd, UNLOGGED_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    /* A page with no room behind it would be a SIGBUS. */
    const int flags = posix_fallocate(fd, 0, sizeof(struct unlogged)) == 0
                          ? MAP_SHARED
                          : MAP_PRIVATE | MAP_ANONYMOUS;
    struct unlogged *unlogged = mmap(NULL, sizeof(*unlogged), PROT_READ | PROT_WRITE, flags, fd, 0);

    unlogged = memory_or_abort(unlogged == MAP_FAILED ? NULL : unlogged);
    if (unlogged->version != UNLOGGED_VERSION || unlogged->used > SLOTS ||
        unlogged->adding_slot >= SLOTS || unlogged->told_slot >= SLOTS)
        *unlogged = (struct unlogged){ .version = UNLOGGED_VERSION };
    /* What the ledger still intends will be handed to us again. */
    if (unlogged->adding_total > 0 && ledger->stage != LEDGER_INTENDED)
        finish_adding(unlogged);
    unlogged->adding_total = 0;
    return unlogged;
}

void unlogged_settle(struct unlogged *unlogged, uint64_t next_seq)
{
    if (unlogged->told_seq > 0 && unlogged->told_seq < next_seq)
        unlogged->slots[unlogged->told_slot].count = 0;
    unlogged->told_seq = 0;
}

/* When every slot is taken, the count is still kept, for root's eyes only. */
static uint32_t find_slot(struct unlogged *unlogged, uint32_t owner)
{
    uint32_t slot = SLOT_FIRST_OWNER;

    while (slot < unlogged->used && unlogged->slots[slot].owner != owner)
        slot++;
    if (slot == SLOTS)
        return SLOT_NO_OWNER;
    unlogged->slots[slot].owner = owner;
    return slot;
}

static void begin_adding(struct unlogged *unlogged, uint32_t slot, uint64_t count)
{
    if (unlogged->used <= slot)
        unlogged->used = slot + 1;
    unlogged->adding_slot = slot;
    unlogged->adding_total = unlogged->slots[slot].count + count;
}

void unlogged_add(struct unlogged *unlogged, struct ledger *ledger, const struct audit_event *event)
{
    begin_adding(unlogged, event->has_owner ? find_slot(unlogged, event->owner) : SLOT_NO_OWNER,
                 event->count ?: 1);
    if (ledger->stage == LEDGER_INTENDED)
        ledger_advance(ledger, LEDGER_LOGGED);
    finish_adding(unlogged);
}

void unlogged_add_torn_line(struct unlogged *unlogged)
{
    begin_adding(unlogged, SLOT_TORN, 1);
    finish_adding(unlogged);
}

uint64_t unlogged_total(const struct unlogged *unlogged)
{
    uint64_t total = 0;

    for (uint32_t slot = SLOT_NO_OWNER; slot < unlogged->used; slot++)
        total += unlogged->slots[slot].count;
    return total;
}

bool unlogged_next(struct unlogged *unlogged, struct audit_event *out)
{
    if (unlogged->used == 0)
        return false;
    for (uint32_t slot = 0; slot < unlogged->used; slot++) {
        if (unlogged->slots[slot].count == 0)
            continue;
        unlogged->told_slot = slot;
        *out = (struct audit_event){ .kind = EVENT_LOSS,
                                     .reason = slot == SLOT_TORN ? "torn-line" : "log-write",
                                     .count = unlogged->slots[slot].count,
                                     .has_owner = slot >= SLOT_FIRST_OWNER,
                                     .owner = (uint32_t)unlogged->slots[slot].owner };
        return true;
    }
    unlogged->used = 0;
    return false;
}

void unlogged_place(struct unlogged *unlogged, uint64_t seq)
{
    unlogged->told_seq = seq;
}
