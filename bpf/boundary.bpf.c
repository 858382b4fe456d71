/* bpf/boundary.bpf.c: the LSM hooks that keep a sandbox from what lies outside it. */
#include "bpf/hook.h"
#include "bpf/table.h"

/* ---- Mounts and roots: each could give a file a path that the policy does not expect ---- */

static __always_inline int refuse_at(struct dentry *dentry, struct vfsmount *vfsmount,
                                     enum denial_op op)
{
    struct sandbox_entry box = { 0 };

    if (!hook_is_confined(&box))
        return LSM_ALLOW;

    struct scratch *scratch = hook_scratch();
    struct text *text = scratch ? &scratch->target : NULL;
    const struct place place = { dentry, vfsmount };
    struct attempt attempt = attempt_of(op, CAUSE_RULE);

    if (text) {
        text_clear(text);
        text_prepend_path(text, &place);
    }
    report_denial(&box, &attempt, text, NULL);
    return -EPERM;
}

static __always_inline int refuse_path(const struct path *path, enum denial_op op)
{
    return refuse_at(path->dentry, path->mnt, op);
}

SEC("lsm/sb_mount")
int sb_mount(const __u64 *args)
{
    return refuse_path((void *)args[1], DENIAL_MOUNT);
}

SEC("lsm/move_mount")
int move_mount(const __u64 *args)
{
    return refuse_path((void *)args[1], DENIAL_MOUNT);
}

SEC("lsm/sb_umount")
int sb_umount(const __u64 *args)
{
    struct vfsmount *vfsmount = (void *)args[0];

    return refuse_at(vfsmount->mnt_root, vfsmount, DENIAL_MOUNT);
}

SEC("lsm/sb_pivotroot")
int sb_pivotroot(const __u64 *args)
{
    return refuse_path((void *)args[1], DENIAL_CHROOT);
}

SEC("lsm/path_chroot")
int path_chroot(const __u64 *args)
{
    return refuse_path((void *)args[0], DENIAL_CHROOT);
}

/* ---- Other processes ---- */

static __always_inline int check_task(const struct task_struct *other, enum denial_op op)
{
    struct sandbox_entry box = { 0 };

    if (!hook_is_confined(&box) ||
        sandbox_contains(box.cgroup, BPF_CORE_READ(other, cgroups, dfl_cgrp)))
        return LSM_ALLOW;
    hook_report(&box, op, CAUSE_RULE, other->tgid);
    return -EPERM;
}

SEC("lsm/task_kill")
int task_kill(const __u64 *args)
{
    /* With credentials given, a driver is signalling for someone else: the current task is
     * chance. */
    return hook_argument_is_null(args[3]) ? check_task((void *)args[0], DENIAL_SIGNAL) : LSM_ALLOW;
}

SEC("lsm/ptrace_access_check")
int ptrace_access_check(const __u64 *args)
{
    return check_task((void *)args[0], DENIAL_TRACE);
}

SEC("lsm/ptrace_traceme")
int ptrace_traceme(const __u64 *args)
{
    return check_task((void *)args[0], DENIAL_TRACE);
}

/* ---- Sockets that the cgroup programs would never see ---- */

/* For what is under no seccomp filter of ours, having been started by someone else. */
SEC("lsm/socket_create")
int socket_create(const __u64 *args)
{
    const __u32 family = args[0], is_kernels = args[3];
    struct sandbox_entry box = { 0 };

    if (is_kernels || family == AF_UNIX || family == AF_INET || family == AF_INET6 ||
        family == AF_NETLINK || family == AF_ALG || !hook_is_confined(&box))
        return LSM_ALLOW;
    hook_report(&box, DENIAL_SOCKET, CAUSE_SOCKET_FAMILY, family);
    return -EPERM;
}

/* ---- Unix sockets ---- */

/* The path as the server knows it; an abstract name keeps its leading NUL. */
static __always_inline void spell_socket(struct text *text, const struct unix_sock *server)
{
    const struct place place = { BPF_CORE_READ(server, path.dentry),
                                 BPF_CORE_READ(server, path.mnt) };
    const struct unix_address *address = BPF_CORE_READ(server, addr);

    text_clear(text);
    if (place.dentry) {
        text_prepend_path(text, &place);
    } else if (address) {
        const void *name = (void *)address + bpf_core_field_offset(struct unix_address, name);

        text->start = 0;
        text->end = (BPF_CORE_READ(address, len) - sizeof(__u16)) & (TEXT_NAME_MAX - 1);
        bpf_probe_read_kernel(text->bytes, text->end & (TEXT_NAME_MAX - 1), name + sizeof(__u16));
    }
}

/* The hook is given the server's path, which may be in another mount namespace, and not the one
 * that the sandbox used. Both lead to one file, so rules name that by its device and its path
 * there. Returns the verdict's rights. */
VERIFIED_ONCE int judge_socket_file(__u32 table, const struct place *file, struct text *key,
                                    __u32 *out_rule)
{
    enum { DEVICE_LETTERS = 8, ROOT_NAME = sizeof("//") - 1 };
    struct table_verdict verdict = { 0 };

    if (!file || !key || !out_rule || !file->dentry)
        return 0;

    const struct dentry *dentry = file->dentry;
    __u32 device = BPF_CORE_READ(dentry, d_sb, s_dev);

    text_clear(key);
    if (text_prepend_path(key, file) != WALK_ASTRAY || key->start <= DEVICE_LETTERS)
        return 0;
    key->start += ROOT_NAME;
    for (int i = 0; i < DEVICE_LETTERS; i++, device >>= 4)
        key->bytes[--key->start & (TEXT_MAX - 1)] = TABLE_KEY_DIGIT(device & 0xf);
    key->bytes[--key->start & (TEXT_MAX - 1)] = TABLE_KEY_UNIX;
    key->bytes[key->end++ & (TEXT_MAX - 1)] = TABLE_KEY_PORT;
    table_judge_text(table, key, &verdict);
    *out_rule = verdict.rule[TABLE_NET];
    return (int)(verdict.rights & ~TABLE_FINAL);
}

static __always_inline bool is_own_socket(const struct sandbox_entry *box, const struct sock *sock)
{
    return sandbox_contains(box->cgroup, BPF_CORE_READ(sock, sk_cgrp_data.cgroup));
}

static __always_inline int check_socket(const struct sandbox_entry *box, const struct sock *server,
                                        enum denial_op op)
{
    if (is_own_socket(box, server))
        return LSM_ALLOW;

    struct scratch *scratch = hook_scratch();
    struct text *text = scratch ? &scratch->target : NULL;
    struct attempt attempt = attempt_of(op, CAUSE_OUTSIDE_SOCKET);
    const struct place file = { BPF_CORE_READ((const struct unix_sock *)server, path.dentry),
                                NULL };

    const __u32 rights = judge_socket_file(box->table, &file, text, &attempt.rule);
    const bool is_allowed = rights & TABLE_BIT(TABLE_NET);
    const bool is_spared = !is_allowed && (file.dentry ? rights & TABLE_SPARED(TABLE_BIT(TABLE_NET))
                                                       : box->flags & SANDBOX_SPARES_ABSTRACT);

    if (is_allowed && !(box->flags & SANDBOX_AUDIT_NET))
        return LSM_ALLOW;
    if (is_allowed || attempt.rule != 0)
        attempt.cause = is_allowed ? CAUSE_ALLOWED : CAUSE_RULE;
    if (text)
        spell_socket(text, (const void *)server);
    attempt.traits = is_spared ? ATTEMPT_SPARED : 0;
    report_denial(box, &attempt, text, NULL);
    return is_allowed || is_spared ? LSM_ALLOW : -EACCES;
}

SEC("lsm/unix_stream_connect")
int unix_stream_connect(const __u64 *args)
{
    struct sandbox_entry box = { 0 };

    return hook_is_confined(&box) ? check_socket(&box, (void *)args[1], DENIAL_CONNECT_UNIX)
                                  : LSM_ALLOW;
}

/* Runs for a datagram socket's connect, too. */
SEC("lsm/unix_may_send")
int unix_may_send(const __u64 *args)
{
    const struct socket *sender = (void *)args[0], *receiver = (void *)args[1];
    struct sandbox_entry box = { 0 };

    if (!hook_is_confined(&box))
        return LSM_ALLOW;

    const struct unix_sock *from = (void *)BPF_CORE_READ(sender, sk);
    const struct sock *to = BPF_CORE_READ(receiver, sk);

    /* It was judged when it connected, or came in connected, as stdout may. */
    if (BPF_CORE_READ(from, peer) == to)
        return LSM_ALLOW;
    return check_socket(&box, to, DENIAL_SEND_UNIX);
}
