/* engine/denials.c: read the rings and the tallies. bpf/shared.h explains the counting. */
#include <bpf/bpf.h>
#include <sched.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/scope.h"
#include "engine/repeats.h"

enum {
    RECORDS_PER_READ = 512, /* so that a flood cannot keep the supervisor from its other work */
    RECORDS_IN_RINGS = STREAMS * (DENIAL_RING_BYTES / sizeof(struct denial)),
};

static const size_t tallies_size = SANDBOX_SLOTS * sizeof(struct tally);

/* Passing one thing on, as the ledger holds it. */
struct step {
    uint64_t cgroup;
    uint32_t slot, stream;
    uint64_t accounted, taken_bytes; /* as they are to be afterwards */
    uint64_t ring_end;               /* 0 for a count */
    uint64_t count, hash;            /* what was taken from a word; with no hash, from `lost` */
};

_Static_assert(sizeof(struct step) <= sizeof(((struct ledger_entry *)NULL)->values), "it fits");

static struct tally *tally_of(const struct engine *engine, const struct confinement *confinement,
                              enum stream stream)
{
    return &engine->streams[stream].tallies[confinement->entry.slot];
}

static uint64_t load(const __u64 *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

static void tick_off(struct engine *engine, const struct step *step)
{
    struct tally *tally = &engine->streams[step->stream].tallies[step->slot];

    tally->accounted = step->accounted;
    __atomic_store_n(&tally->taken_bytes, step->taken_bytes, __ATOMIC_RELEASE);
    if (step->ring_end)
        ring_advance(&engine->streams[step->stream].ring, step->ring_end);
}

/* With no denial, it is a loss. `record` is NULL for a count that has been taken from the tally. */
static void pass_on(struct engine *engine, struct confinement *confinement, enum stream stream,
                    const struct engine_denial *denial, uint64_t count,
                    const struct ring_record *record)
{
    const struct tally *tally = tally_of(engine, confinement, stream);
    const struct step step = { confinement->entry.cgroup,
                               confinement->entry.slot,
                               stream,
                               tally->accounted + count,
                               tally->taken_bytes + (record ? record->size : 0),
                               record ? record->end : 0,
                               record ? 0 : count,
                               denial ? denial->record.hash : 0 };
    struct ledger_entry entry = { .subject = LEDGER_KERNEL };

    if (count == 0)
        return;
    memcpy(entry.values, &step, sizeof(step));
    ledger_intend(engine->ledger, &entry);
    if (denial)
        confinement->listener->on_denial(confinement->owner, denial);
    else
        confinement->listener->on_loss(confinement->owner, count, stream == STREAM_ALLOWED);
    ledger_advance(engine->ledger, LEDGER_LOGGED);
    tick_off(engine, &step);
    ledger_advance(engine->ledger, LEDGER_IDLE);
}

static void put_back(struct tally *tally, const struct step *step)
{
    __u64 *word = &tally->repeats[TALLY_INDEX(step->hash)], seen = load(word);

    while (step->hash && (seen & ~TALLY_COUNT_MASK) == TALLY_TAG(step->hash) &&
           (seen & TALLY_COUNT_MASK) + step->count <= TALLY_COUNT_MASK)
        if (__atomic_compare_exchange_n(word, &seen, seen + step->count, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            return;
    __atomic_fetch_add(&tally->lost, step->count, __ATOMIC_ACQ_REL);
}

/* The ledger may be older than the maps, as after a reboot. */
static void finish_earlier_step(struct engine *engine)
{
    const enum ledger_stage stage = engine->ledger->stage;
    struct sandbox_entry entry;
    struct step step;

    if (engine->ledger->entry.subject != LEDGER_KERNEL)
        return;
    memcpy(&step, engine->ledger->entry.values, sizeof(step));

    const bool is_current =
        bpf_map_lookup_elem(engine->fds[PIN_SANDBOXES], &step.cgroup, &entry) == 0 &&
        entry.slot == step.slot && step.stream < STREAMS;

    if (is_current && stage == LEDGER_LOGGED)
        tick_off(engine, &step);
    ledger_advance(engine->ledger, LEDGER_IDLE);
    if (is_current && stage == LEDGER_UNLOGGED)
        put_back(&engine->streams[step.stream].tallies[step.slot], &step);
}

static void take_record(struct engine *engine, enum stream stream, const struct ring_record *found)
{
    const struct denial *record = found->bytes;
    struct confinement *confinement = confinement_of(engine, record->cgroup);

    if (!confinement) {
        ring_advance(&engine->streams[stream].ring, found->end);
        return;
    }

    struct engine_denial *denial = repeats_unpack(record, found->size);
    const __u64 *word = &tally_of(engine, confinement, stream)->repeats[TALLY_INDEX(record->hash)];
    /* The kernel claims a word before it sends the record. */
    const bool is_counted = (load(word) & ~TALLY_COUNT_MASK) == TALLY_TAG(record->hash);

    if (is_counted)
        repeats_keep(confinement, stream, record, found->size, denial);
    pass_on(engine, confinement, stream, denial, 1, found);
    if (!is_counted)
        free(denial);
}

static uint64_t time_of(const struct ring_record *record)
{
    return record->bytes ? ((const struct denial *)record->bytes)->time_ns : UINT64_MAX;
}

/* Whether there may be more. */
static bool read_some(struct engine *engine, unsigned most)
{
    for (; most > 0; most--) {
        /* In this order, what a process did before a denial is there to be seen with it. */
        const struct ring_record denied = ring_peek(&engine->streams[STREAM_DENIED].ring);
        const struct ring_record allowed = ring_peek(&engine->streams[STREAM_ALLOWED].ring);

        if (!denied.bytes && !allowed.bytes)
            return false;
        if (denied.bytes && time_of(&denied) <= time_of(&allowed))
            take_record(engine, STREAM_DENIED, &denied);
        else if (allowed.bytes)
            take_record(engine, STREAM_ALLOWED, &allowed);
    }
    return true;
}

void engine_read(struct engine *engine)
{
    read_some(engine, RECORDS_PER_READ);
}

int engine_denial_fd(const struct engine *engine)
{
    return engine->rings_fd;
}

/* Takes a word's count, or frees a word that has had none since the last sweep. */
static void sweep_word(struct engine *engine, struct confinement *confinement, enum stream stream,
                       size_t index)
{
    __u64 *word = &tally_of(engine, confinement, stream)->repeats[index], seen = load(word);
    struct engine_denial *denial = confinement->repeated[stream][index];
    const uint64_t tag = TALLY_TAG(denial->record.hash);

    while ((seen & ~TALLY_COUNT_MASK) == tag &&
           !__atomic_compare_exchange_n(word, &seen, seen == tag ? 0 : tag, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
        continue;
    if ((seen & ~TALLY_COUNT_MASK) != tag || seen == tag) {
        free(MOVE(confinement->repeated[stream][index], NULL));
        return;
    }
    denial->count = seen & TALLY_COUNT_MASK;
    denial->record.time_ns = 0; /* they have no one time */
    pass_on(engine, confinement, stream, denial, denial->count, NULL);
}

static void sweep(struct engine *engine, struct confinement *confinement)
{
    for (enum stream stream = 0; stream < STREAMS; stream++) {
        for (size_t i = 0; i < TALLY_REPEATS; i++)
            if (confinement->repeated[stream][i])
                sweep_word(engine, confinement, stream, i);
        pass_on(
            engine, confinement, stream, NULL,
            __atomic_exchange_n(&tally_of(engine, confinement, stream)->lost, 0, __ATOMIC_ACQ_REL),
            NULL);
    }
}

void engine_sweep(struct engine *engine)
{
    if (engine->has_strays)
        confinement_sweep(engine);
    for (struct confinement *each = engine->confinements; each; each = each->next)
        sweep(engine, each);
}

static void read_waiting(struct engine *engine, const struct confinement *confinement,
                         enum stream stream)
{
    const struct tally *tally = tally_of(engine, confinement, stream);
    const uint64_t sent_bytes = load(&tally->sent_bytes);

    for (unsigned read = 0; read < RECORDS_IN_RINGS && load(&tally->taken_bytes) < sent_bytes;
         read += RECORDS_PER_READ)
        if (!read_some(engine, RECORDS_PER_READ))
            sched_yield(); /* another sandbox's record is half written, and ours are behind it */
}

void engine_drain(struct engine *engine, struct confinement *confinement)
{
    for (enum stream stream = 0; stream < STREAMS; stream++)
        read_waiting(engine, confinement, stream);
    sweep(engine, confinement);
}

void denials_recall(struct engine *engine, struct confinement *confinement)
{
    for (enum stream stream = 0; stream < STREAMS; stream++)
        repeats_recall(confinement, stream, tally_of(engine, confinement, stream));
}

void denials_disown(struct engine *engine, struct confinement *confinement)
{
    for (enum stream stream = 0; stream < STREAMS; stream++) {
        struct tally *tally = tally_of(engine, confinement, stream);
        const struct tally before = *tally;

        read_waiting(engine, confinement, stream);
        for (size_t i = 0; i < TALLY_REPEATS; i++)
            if (!confinement->repeated[stream][i] && (before.repeats[i] & TALLY_COUNT_MASK))
                __atomic_fetch_add(&tally->lost,
                                   __atomic_exchange_n(&tally->repeats[i], 0, __ATOMIC_ACQ_REL) &
                                       TALLY_COUNT_MASK,
                                   __ATOMIC_ACQ_REL);
            else if (!confinement->repeated[stream][i])
                __atomic_compare_exchange_n(&tally->repeats[i], &(__u64){ before.repeats[i] }, 0,
                                            false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    }
}

void denials_finish(struct engine *engine, struct confinement *confinement)
{
    engine_drain(engine, confinement);
    /* Whatever went wrong on the way, reported and lost add up to attempted. */
    for (enum stream stream = 0; stream < STREAMS; stream++) {
        const struct tally *tally = tally_of(engine, confinement, stream);
        const uint64_t attempted = load(&tally->attempted);

        if (attempted > tally->accounted)
            pass_on(engine, confinement, stream, NULL, attempted - tally->accounted, NULL);
    }
    repeats_free(confinement);
}

void denials_reset(struct engine *engine, uint32_t slot)
{
    for (enum stream stream = 0; stream < STREAMS; stream++)
        engine->streams[stream].tallies[slot] = (struct tally){ 0 };
    bpf_map_update_elem(engine->fds[PIN_RARITIES], &slot, &(struct rarities){ 0 }, BPF_ANY);
}

int denials_open(struct engine *engine, struct error *err)
{
    engine->rings_fd = epoll_create1(EPOLL_CLOEXEC);
    for (enum stream stream = 0; stream < STREAMS; stream++) {
        const int ring_fd = engine->fds[stream == STREAM_DENIED ? PIN_DENIALS : PIN_ALLOWED];
        void *tallies =
            mmap(NULL, tallies_size, PROT_READ | PROT_WRITE, MAP_SHARED,
                 engine->fds[stream == STREAM_DENIED ? PIN_TALLIES : PIN_ALLOWED_TALLIES], 0);

        if (tallies == MAP_FAILED)
            return error_set(err, errno, "cannot map the kernel's counters: %m");
        madvise(tallies, tallies_size, MADV_DONTFORK);
        engine->streams[stream].tallies = tallies;
        if (epoll_ctl(engine->rings_fd, EPOLL_CTL_ADD, ring_fd,
                      &(struct epoll_event){ .events = EPOLLIN }) < 0)
            return error_set(err, errno, "cannot watch the kernel's rings: %m");
        if (ring_open(ring_fd, DENIAL_RING_BYTES, sizeof(struct denial) + 2 * TEXT_MAX,
                      &engine->streams[stream].ring, err) < 0)
            return error_result(err);
    }
    finish_earlier_step(engine);
    return 0;
}

void denials_close(struct engine *engine)
{
    scope_close(&engine->rings_fd);
    for (enum stream stream = 0; stream < STREAMS; stream++) {
        ring_close(&engine->streams[stream].ring);
        if (engine->streams[stream].tallies)
            munmap(engine->streams[stream].tallies, tallies_size);
    }
}
