/* bpf/runtime.h: tell a container's runtime from its workload.
 *
 * The runtime's process is in the container's cgroup while it still mounts, pivots and changes its
 * user, at the start and for each `docker exec`. It is told by the program that it runs: one from
 * outside the container, executed with CAP_SYS_ADMIN. The kernel keeps both facts with the
 * program's file, so a fork inherits them, an exec ends them, and a workload without that
 * capability cannot bring them about. */
#pragma once
#include "bpf/text.h"

enum { CAP_SYS_ADMIN_BIT = 1 << 21 };

/* `file` may be NULL, and must come from BPF_CORE_READ. */
static __always_inline bool runtime_is_program(const struct file *file)
{
    const struct task_struct *task = (void *)bpf_get_current_task();
    const struct cred *opener = BPF_CORE_READ(file, f_cred);
    __u32 capabilities = 0; /* the low half, however the kernel declares them */

    bpf_probe_read_kernel(&capabilities, sizeof(capabilities),
                          (void *)opener + bpf_core_field_offset(struct cred, cap_effective));
    return (capabilities & CAP_SYS_ADMIN_BIT) && BPF_CORE_READ(opener, user_ns, level) == 0 &&
           (BPF_CORE_READ(file, f_flags) & OPEN_FOR_EXEC) &&
           namespace_of(BPF_CORE_READ(file, f_path.mnt)) != BPF_CORE_READ(task, nsproxy, mnt_ns);
}

VERIFIED_ONCE int runtime_is_current(void)
{
    const struct task_struct *task = (void *)bpf_get_current_task();

    return runtime_is_program(BPF_CORE_READ(task, mm, exe_file));
}
