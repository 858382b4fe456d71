/* engine/denials.c: read the ring and the tallies. bpf/shared.h explains the counting. */
#include <bpf/libbpf.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/scope.h"
#include "engine/internal.h"

enum {
    RECORDS_PER_READ = 512, /* so that a flood cannot keep the supervisor from its other work */
    RECORDS_IN_RING = DENIAL_RING_BYTES / sizeof(struct denial),
};

static const size_t tallies_size = SANDBOX_SLOTS * sizeof(struct tally);

static struct tally *tally_of(const struct engine *engine, const struct confinement *confinement)
{
    return &engine->tallies[confinement->entry.slot];
}

static uint64_t load(const __u64 *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

static char *copy_text(char *into, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        into[i] = (char)(bytes[i] ? bytes[i] : '@');
    into[length] = '\0';
    return into;
}

/* One allocation holds the denial and its texts. */
static struct engine_denial *unpack(const struct denial *record, size_t size)
{
    const size_t room = (size - sizeof(*record)) / 2;
    const size_t target_length =
        record->attempt.target_length <= room ? record->attempt.target_length : 0;
    const size_t to_length = record->attempt.to_length <= room ? record->attempt.to_length : 0;
    struct engine_denial *denial =
        memory_or_abort(malloc(sizeof(*denial) + target_length + to_length + 2));
    const char *bytes = (const char *)(record + 1);
    char *texts = (char *)(denial + 1);

    *denial =
        (struct engine_denial){ *record, copy_text(texts, bytes, target_length),
                                copy_text(texts + target_length + 1, bytes + room, to_length), 1 };
    return denial;
}

static void take_record(struct engine *engine, struct confinement *confinement,
                        const struct denial *record, size_t size)
{
    struct tally *tally = tally_of(engine, confinement);
    struct engine_denial *denial = unpack(record, size);
    const size_t index = TALLY_INDEX(record->hash);

    confinement->listener->on_denial(confinement->owner, denial);
    tally->accounted++;
    __atomic_fetch_add(&tally->taken_bytes, size, __ATOMIC_RELEASE);
    /* The kernel claims a word before it sends the record. */
    if ((load(&tally->repeats[index]) & ~TALLY_COUNT_MASK) == TALLY_TAG(record->hash))
        denial = MOVE(confinement->repeated[index], denial);
    free(denial);
}

static int on_record(void *context, void *bytes, size_t size)
{
    struct engine *engine = context;
    const struct denial *record = bytes;
    struct confinement *confinement = confinement_of(engine, record->cgroup);

    if (confinement)
        take_record(engine, confinement, record, size);
    return --engine->records_left > 0 ? 0 : -EAGAIN;
}

/* Whether there may be more. */
static bool read_some(struct engine *engine, unsigned most)
{
    engine->records_left = most;
    return ring_buffer__consume(engine->ring) == -EAGAIN;
}

void engine_read(struct engine *engine)
{
    read_some(engine, RECORDS_PER_READ);
}

void denials_read_all(struct engine *engine)
{
    read_some(engine, RECORDS_IN_RING);
}

int engine_denial_fd(const struct engine *engine)
{
    return engine->fds[PIN_DENIALS];
}

static void report_loss(struct engine *engine, struct confinement *confinement, uint64_t count)
{
    if (count == 0)
        return;
    confinement->listener->on_loss(confinement->owner, count);
    tally_of(engine, confinement)->accounted += count;
}

/* Takes a word's count, or frees a word that has had none since the last sweep. */
static void sweep_word(struct engine *engine, struct confinement *confinement, size_t index)
{
    struct tally *tally = tally_of(engine, confinement);
    struct engine_denial *denial = confinement->repeated[index];
    const uint64_t tag = TALLY_TAG(denial->record.hash);
    __u64 seen = load(&tally->repeats[index]);

    while ((seen & ~TALLY_COUNT_MASK) == tag &&
           !__atomic_compare_exchange_n(&tally->repeats[index], &seen, seen == tag ? 0 : tag, false,
                                        __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        continue;
    if ((seen & ~TALLY_COUNT_MASK) != tag || seen == tag) {
        free(MOVE(confinement->repeated[index], NULL));
        return;
    }
    denial->count = seen & TALLY_COUNT_MASK;
    denial->record.time_ns = 0; /* they have no one time */
    confinement->listener->on_denial(confinement->owner, denial);
    tally->accounted += denial->count;
}

static void sweep(struct engine *engine, struct confinement *confinement)
{
    for (size_t i = 0; i < TALLY_REPEATS; i++)
        if (confinement->repeated[i])
            sweep_word(engine, confinement, i);
    report_loss(engine, confinement,
                __atomic_exchange_n(&tally_of(engine, confinement)->lost, 0, __ATOMIC_ACQ_REL));
}

void engine_sweep(struct engine *engine)
{
    for (struct confinement *each = engine->confinements; each; each = each->next)
        sweep(engine, each);
}

void denials_disown(struct engine *engine, struct confinement *confinement)
{
    struct tally *tally = tally_of(engine, confinement);
    uint64_t lost = 0;

    for (size_t i = 0; i < TALLY_REPEATS; i++)
        if (!confinement->repeated[i])
            lost += __atomic_exchange_n(&tally->repeats[i], 0, __ATOMIC_ACQ_REL) & TALLY_COUNT_MASK;
    report_loss(engine, confinement, lost);
}

void engine_drain(struct engine *engine, struct confinement *confinement)
{
    const struct tally *tally = tally_of(engine, confinement);
    const uint64_t sent_bytes = load(&tally->sent_bytes);

    for (unsigned read = 0; read < RECORDS_IN_RING && load(&tally->taken_bytes) < sent_bytes;
         read += RECORDS_PER_READ)
        if (!read_some(engine, RECORDS_PER_READ))
            sched_yield(); /* another sandbox's record is half written, and ours are behind it */
    sweep(engine, confinement);
}

void denials_finish(struct engine *engine, struct confinement *confinement)
{
    const struct tally *tally = tally_of(engine, confinement);

    engine_drain(engine, confinement);
    /* Whatever went wrong on the way, reported and lost add up to attempted. */
    if (load(&tally->attempted) > tally->accounted)
        report_loss(engine, confinement, load(&tally->attempted) - tally->accounted);
    for (size_t i = 0; i < TALLY_REPEATS; i++)
        free(MOVE(confinement->repeated[i], NULL));
}

int denials_open(struct engine *engine, struct error *err)
{
    void *tallies =
        mmap(NULL, tallies_size, PROT_READ | PROT_WRITE, MAP_SHARED, engine->fds[PIN_TALLIES], 0);

    if (tallies == MAP_FAILED)
        return error_set(err, errno, "cannot map the kernel's counters: %m");
    madvise(tallies, tallies_size, MADV_DONTFORK);
    engine->tallies = tallies;
    engine->ring = ring_buffer__new(engine->fds[PIN_DENIALS], on_record, engine, NULL);
    return engine->ring ? 0 : error_set(err, errno, "cannot map the kernel's ring of denials: %m");
}

void denials_close(struct engine *engine)
{
    ring_buffer__free(engine->ring);
    if (engine->tallies)
        munmap(engine->tallies, tallies_size);
}
