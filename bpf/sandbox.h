/* bpf/sandbox.h: which sandbox a task or a cgroup belongs to. */
#pragma once
#include "bpf/kernel.h"
#include "bpf/shared.h"

enum {
    SANDBOX_MAX_LEVEL = 32, /* of a sandbox's own cgroup; beneath it, any depth is covered */
    SANDBOX_MAX_DEPTH = 1 << 12,
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, SANDBOX_SLOTS);
    __uint(map_flags, BPF_F_NO_PREALLOC); /* a replaced entry is not reused while it is read */
    __uint(pinning, LIBBPF_PIN_BY_NAME);
    __type(key, __u64);
    __type(value, struct sandbox_entry);
} sandboxes SEC(".maps");

/* Copies of entries, each at the SANDBOX_SHORTCUT() of its cgroup if that was free. It saves a hook
 * a hash lookup, which costs as much as ten bytes of a path. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, SANDBOX_SLOTS);
    __uint(pinning, LIBBPF_PIN_BY_NAME);
    __type(key, __u32);
    __type(value, struct sandbox_entry);
} shortcuts SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(pinning, LIBBPF_PIN_BY_NAME);
    __type(key, __u32);
    __type(value, struct strangers);
} strangers SEC(".maps");

static __always_inline volatile struct strangers *sandbox_strangers(void)
{
    const __u32 only = 0;

    return bpf_map_lookup_elem(&strangers, &only);
}

/* The helpers read the task's cgroup anew at each call, so a task that is moved out and back could
 * show them another's ancestors. What is to be remembered is checked along one chain. */
static __always_inline bool sandbox_is_stranger(__u64 leaf)
{
    const struct task_struct *task = (void *)bpf_get_current_task();
    const struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
    const __u64 root = bpf_get_current_ancestor_cgroup_id(0);

#pragma clang loop unroll(disable)
    for (int height = 0; height <= SANDBOX_MAX_LEVEL; height++) {
        const __u64 id = BPF_CORE_READ(cgroup, kn, id);

        if ((height == 0 && id != leaf) || bpf_map_lookup_elem(&sandboxes, &id))
            return false;
        if (id == root)
            return true;
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    }
    return false;
}

/* The search goes down from the root, so that no depth of nested cgroups can outlast it. */
VERIFIED_ONCE int sandbox_search(__u64 leaf, struct sandbox_entry *out)
{
    volatile struct strangers *known = sandbox_strangers();
    const __u64 mark = known ? leaf ^ known->salt : 0;
    const struct sandbox_entry *entry = bpf_map_lookup_elem(&sandboxes, &leaf);

#pragma clang loop unroll(disable)
    for (int level = 1; !entry && level <= SANDBOX_MAX_LEVEL; level++) {
        const __u64 id = bpf_get_current_ancestor_cgroup_id(level);

        if (id == 0 || id == leaf)
            break;
        entry = bpf_map_lookup_elem(&sandboxes, &id);
    }
    if (!entry && known && sandbox_is_stranger(leaf))
        known->marks[leaf % STRANGER_MARKS] = mark;
    if (!entry || !out)
        return false;
    *out = *entry;
    return true;
}

/* Every process on the host pays for the first three lines. */
static __always_inline bool sandbox_of_current(struct sandbox_entry *out)
{
    const __u64 leaf = bpf_get_current_cgroup_id();
    const volatile struct strangers *known = sandbox_strangers();

    if (known && known->marks[leaf % STRANGER_MARKS] == (leaf ^ known->salt))
        return false;

    const __u32 shortcut = SANDBOX_SHORTCUT(leaf);
    const struct sandbox_entry *entry = bpf_map_lookup_elem(&shortcuts, &shortcut);

    if (!entry || entry->cgroup != leaf)
        return sandbox_search(leaf, out);
    *out = *entry;
    out->cgroup = leaf; /* a reload may have cleared the shortcut's since */
    return true;
}

struct ancestry {
    const struct cgroup *cgroup;
    __u64 wanted;
    __u64 found;
};

static long ancestry_step(__u32 index, struct ancestry *search)
{
    const struct cgroup *cgroup = search->cgroup;

    (void)index;
    if (!cgroup)
        return LOOP_DONE;
    if (BPF_CORE_READ(cgroup, kn, id) == search->wanted) {
        search->found = true;
        return LOOP_DONE;
    }
    search->cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    return LOOP_AGAIN;
}

/* `cgroup` must come from BPF_CORE_READ. What is too deep to tell counts as outside. */
static __always_inline bool sandbox_contains(__u64 sandbox, const struct cgroup *cgroup)
{
    struct ancestry search = { .cgroup = cgroup, .wanted = sandbox };

    bpf_loop(SANDBOX_MAX_DEPTH, ancestry_step, &search, 0);
    return search.found;
}
