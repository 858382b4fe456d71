/* bpf/report.h: count a denial and tell user space. shared.h explains the counting. */
#pragma once
#include "bpf/text.h"

enum { REPORT_MERGE_TRIES = 8 };

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, DENIAL_RING_BYTES);
    __uint(pinning, LIBBPF_PIN_BY_NAME);
} denials SEC(".maps"), allowed SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, SANDBOX_SLOTS);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(pinning, LIBBPF_PIN_BY_NAME);
    __type(key, __u32);
    __type(value, struct tally);
} tallies SEC(".maps"), allowed_tallies SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, SANDBOX_SLOTS);
    __uint(pinning, LIBBPF_PIN_BY_NAME);
    __type(key, __u32);
    __type(value, struct rarities);
} rarities SEC(".maps");

static __always_inline struct tally *report_tally(__u32 slot, bool is_allowed)
{
    return bpf_map_lookup_elem(is_allowed ? (void *)&allowed_tallies : &tallies, &slot);
}

struct digest {
    const struct text *text;
    __u64 seed, hash;
};

/* The second multiplier is secret: with public ones, a change in one word can be undone in the next
 * whatever the seed, and a workload could hide one denial among the repeats of another. */
static __always_inline void digest_add(struct digest *digest, __u64 word)
{
    __u64 hash = (digest->hash ^ word) * 0x9e3779b97f4a7c15ULL;

    hash = (hash ^ (hash >> 32)) * (digest->seed | 1);
    digest->hash = hash ^ (hash >> 29);
}

static long digest_step(__u32 index, struct digest *digest)
{
    const struct text *text = digest->text;
    __u64 at = text->start + index * sizeof(__u64);
    const __u64 left = text->end - at;

    OPAQUE(at);
    const __u64 word = *(const __u64 *)(text->bytes + (at & (TEXT_MAX - 1)));

    /* The shift drops the bytes past the end, which on a little-endian machine are the high
     * ones. */
    digest_add(digest, left >= sizeof(word) ? word : word << (64 - 8 * left));
    return LOOP_AGAIN;
}

/* Adds the text to `*hash`, and returns its length. */
VERIFIED_ONCE int report_digest_text(const struct text *text, __u64 seed, __u64 *hash)
{
    if (!text || !hash)
        return 0;

    struct digest digest = { text, seed, *hash };
    const __u32 length = text->end - text->start;

    bpf_loop((length + sizeof(__u64) - 1) / sizeof(__u64), digest_step, &digest, 0);
    *hash = digest.hash;
    return (int)length;
}

/* Counts a repeat and returns true; or else claims the word, if it is idle, for those to come. */
VERIFIED_ONCE int report_merge(__u32 slot, int is_allowed, __u64 hash)
{
    struct tally *tally = report_tally(slot, is_allowed);

    if (!tally)
        return false;
    __sync_fetch_and_add(&tally->attempted, 1);

    __u64 *word = &tally->repeats[TALLY_INDEX(hash)];
    const __u64 tag = TALLY_TAG(hash);

    for (int i = 0; i < REPORT_MERGE_TRIES; i++) {
        const __u64 seen = *(volatile __u64 *)word, count = seen & TALLY_COUNT_MASK;
        const bool repeats = seen - count == tag;

        if (repeats ? count == TALLY_COUNT_MASK : count != 0)
            break;
        if (__sync_val_compare_and_swap(word, seen, repeats ? seen + 1 : tag) == seen)
            return repeats;
    }
    return false;
}

/* With no record to give them a meaning, the repeats that were counted meanwhile are lost too. */
static __always_inline void report_lose(struct tally *tally, __u64 hash)
{
    __u64 *word = &tally->repeats[TALLY_INDEX(hash)];
    __u64 lost = 1;

    for (int i = 0; i < REPORT_MERGE_TRIES; i++) {
        const __u64 seen = *(volatile __u64 *)word;

        if ((seen & ~TALLY_COUNT_MASK) != TALLY_TAG(hash))
            break;
        if (__sync_val_compare_and_swap(word, seen, 0) == seen) {
            lost += seen & TALLY_COUNT_MASK;
            break;
        }
    }
    __sync_fetch_and_add(&tally->lost, lost);
}

static __always_inline void report_copy_text(char *into, const struct text *text, __u64 room)
{
    if (!text)
        return;

    __u64 start = text->start, length = text->end - start;

    OPAQUE(length);
    if (length <= room)
        bpf_probe_read_kernel(into, length, text->bytes + (start & (TEXT_MAX - 1)));
}

VERIFIED_ONCE int report_describe(struct denial *record, const struct sandbox_entry *box,
                                  const struct attempt *attempt, __u64 hash)
{
    if (!record || !box || !attempt)
        return 0;
    record->cgroup = box->cgroup;
    record->hash = hash;
    record->time_ns = bpf_ktime_get_boot_ns();
    record->attempt = *attempt;
    record->ppid = record->uid = record->exe.start = record->exe.end = 0;
    if (attempt->pid == 0)
        return 0;

    const struct task_struct *task = (void *)bpf_get_current_task();

    record->ppid = BPF_CORE_READ(task, real_parent, tgid);
    record->uid = BPF_CORE_READ(task, real_cred, uid.val);
    return text_of_exe(&record->exe);
}

struct report {
    const struct sandbox_entry *box;
    const struct attempt *attempt;
    const struct text *target, *to;
    __u64 hash;
    void *ring;
};

static __always_inline bool report_is_waiting(const struct tally *tally, __u32 mark)
{
    return mark - (__u32)tally->taken_bytes - 1 < DENIAL_RING_BYTES;
}

/* Whether the ring has room for this sandbox's record. */
VERIFIED_ONCE int report_admit(__u32 slot, const struct attempt *attempt, __u32 size)
{
    if (!attempt)
        return false;

    const bool is_allowed = attempt->cause >= CAUSE_ALLOWED;
    const __u64 used =
        bpf_ringbuf_query(is_allowed ? (void *)&allowed : &denials, BPF_RB_AVAIL_DATA);

    if (used <= DENIAL_RING_BYTES / 2)
        return true;

    const struct tally *tally = report_tally(slot, is_allowed);
    struct rarities *marks = bpf_map_lookup_elem(&rarities, &slot);

    if (!tally || !marks || (__s64)(tally->sent_bytes - tally->taken_bytes) < DENIAL_RING_SHARE)
        return true;
    if (is_allowed || used > DENIAL_RING_BYTES / 4 * 3)
        return false;

    __u32 *mark = &marks->by_rule[(attempt->rule * DENIAL_OPS + attempt->op) % RARITY_MARKS];

    if (report_is_waiting(tally, *mark))
        mark = &marks->by_process[attempt->pid % RARITY_MARKS];
    if (report_is_waiting(tally, *mark))
        return false;
    *mark = tally->sent_bytes + size;
    return true;
}

static __always_inline bool report_send(const struct report *report, struct tally *tally,
                                        const __u64 room)
{
    const __u64 size = sizeof(struct denial) + 2 * room;

    if (!report_admit(report->box->slot, report->attempt, size))
        return false;

    struct denial *record = bpf_ringbuf_reserve(report->ring, size, 0);

    if (!record)
        return false;
    report_describe(record, report->box, report->attempt, report->hash);
    report_copy_text((char *)(record + 1), report->target, room);
    report_copy_text((char *)(record + 1) + room, report->to, room);
    __sync_fetch_and_add(&tally->sent_bytes, size);
    bpf_ringbuf_submit(record, 0);
    return true;
}

/* `target` and `to` may be NULL. Whatever becomes of the report, the verdict stands. */
VERIFIED_ONCE int report_denial(const struct sandbox_entry *box, struct attempt *attempt,
                                const struct text *target, const struct text *to)
{
    if (!box || !attempt)
        return 0;

    struct digest digest = { .seed = box->seed, .hash = box->seed };
    const __u32 slot = box->slot;

    attempt->traits |= box->flags & SANDBOX_ODD ? ATTEMPT_ODD : 0;
    attempt->target_length = report_digest_text(target, box->seed, &digest.hash);
    attempt->to_length = report_digest_text(to, box->seed, &digest.hash);
    for (__u32 i = 0; i < sizeof(*attempt) / sizeof(__u32); i++)
        digest_add(&digest, ((const __u32 *)attempt)[i]);

    const bool is_allowed = attempt->cause >= CAUSE_ALLOWED;

    if (report_merge(slot, is_allowed, digest.hash))
        return 0;

    struct tally *tally = report_tally(slot, is_allowed);
    const struct report report = { box, attempt,     target,
                                   to,  digest.hash, is_allowed ? (void *)&allowed : &denials };
    const __u32 longest =
        attempt->target_length > attempt->to_length ? attempt->target_length : attempt->to_length;

    if (tally && !(longest <= DENIAL_SHORT_TEXT    ? report_send(&report, tally, DENIAL_SHORT_TEXT)
                   : longest <= DENIAL_MIDDLE_TEXT ? report_send(&report, tally, DENIAL_MIDDLE_TEXT)
                                                   : report_send(&report, tally, TEXT_MAX)))
        report_lose(tally, digest.hash);
    return 0;
}

/* An attempt by the current process. */
static __always_inline struct attempt attempt_of(enum denial_op op, enum denial_cause cause)
{
    const struct task_struct *task = (void *)bpf_get_current_task();

    return (struct attempt){ .pid = BPF_CORE_READ(task, tgid), .op = op, .cause = cause };
}
