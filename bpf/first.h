/* bpf/first.h: report an allowed read or change, if it is the first of its path. */
#pragma once
#include "bpf/report.h"

/* A path that has been forgotten is only reported again. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, FIRSTS_MAX);
    __uint(pinning, LIBBPF_PIN_BY_NAME);
    __type(key, __u64);
    __type(value, __u32);
} firsts SEC(".maps");

static __always_inline bool first_is_new(const struct sandbox_entry *box, bool is_read,
                                         const struct text *text)
{
    __u64 hash = box->seed + is_read;
    const __u32 nothing = 0;

    return report_digest_text(text, box->seed, &hash) > 0 && !bpf_map_lookup_elem(&firsts, &hash) &&
           bpf_map_update_elem(&firsts, &hash, &nothing, BPF_NOEXIST) != -EEXIST;
}

/* `to` may be NULL. */
VERIFIED_ONCE int first_report(const struct sandbox_entry *box, struct attempt *attempt,
                               const struct text *target, const struct text *to)
{
    if (!box || !attempt)
        return 0;

    const bool is_read = attempt->op == DENIAL_READ;

    if (!(box->flags & (is_read ? SANDBOX_AUDIT_READ : SANDBOX_AUDIT_WRITE)))
        return 0;

    /* A link changes nothing of what it is a link to. */
    const bool is_new = attempt->op != DENIAL_LINK && first_is_new(box, is_read, target);

    return first_is_new(box, false, to) || is_new ? report_denial(box, attempt, target, to) : 0;
}

/* Opening a device or a FIFO reads and changes no file. `dentry` must come from BPF_CORE_READ. */
static __always_inline bool first_has_contents(const struct dentry *dentry)
{
    const __u32 type = BPF_CORE_READ(dentry, d_inode, i_mode) & S_IFMT;

    return type == S_IFREG || type == S_IFDIR;
}
