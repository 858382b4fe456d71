/* bpf/hook.h: what every LSM hook starts with.
 *
 * No hook looks at the previous program's result: the kernel's trampoline stops at the first
 * program that refuses, so an earlier denial stands.
 *
 * A hook's arguments are read by position, which lets one program fit the kernels in which only
 * their types differ. A program whose section starts with '?' is loaded where its hook exists. */
#pragma once
#include "bpf/report.h"
#include "bpf/runtime.h"
#include "bpf/sandbox.h"

enum { LSM_ALLOW = 0 };

/* A task's own, because a hook can be preempted: in a buffer shared by CPU, another task could swap
 * the path between its being spelled and its being judged. Only confined tasks get one. */
struct scratch {
    struct text target, to;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(pinning, LIBBPF_PIN_BY_NAME);
    __type(key, int);
    __type(value, struct scratch);
} scratches SEC(".maps");

/* Takes in a container's runtime too, whose last exec starts the workload. */
static __always_inline bool hook_is_inside(struct sandbox_entry *out)
{
    return sandbox_of_current(out) && (out->flags & SANDBOX_LSM);
}

static __always_inline bool hook_is_confined(struct sandbox_entry *out)
{
    return hook_is_inside(out) && !((out->flags & SANDBOX_CONTAINER) && runtime_is_current());
}

static __always_inline struct scratch *hook_scratch(void)
{
    return bpf_task_storage_get(&scratches, bpf_get_current_task_btf(), NULL,
                                BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* Newer verifiers take a hook's pointer arguments for never NULL, and drop a plain test of one. */
static __always_inline bool hook_argument_is_null(__u64 argument)
{
    __u64 copy = 0;

    bpf_probe_read_kernel(&copy, sizeof(copy), &argument);
    return copy == 0;
}

/* Reports a denial that has no path. */
static __always_inline void hook_report(const struct sandbox_entry *box, enum denial_op op,
                                        enum denial_cause cause, __u32 detail)
{
    struct attempt attempt = attempt_of(op, cause);

    attempt.detail = detail;
    report_denial(box, &attempt, NULL, NULL);
}
