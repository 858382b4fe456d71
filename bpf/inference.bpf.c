/* bpf/inference.bpf.c: report the calls that Landlock or a mount may have refused, and those that
 * read or changed a file.
 *
 * Nothing is judged here. User space resolves each path, and keeps only what the policy denies. */
#include "bpf/arguments.h"
#include "bpf/first.h"
#include "bpf/runtime.h"
#include "bpf/sandbox.h"

enum { CALL_ARGS = 6, FD_DIGITS = 4, SOCKET_PATH_MAX = 108 };

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, CALL_SLOTS);
    __uint(pinning, LIBBPF_PIN_BY_NAME);
    __type(key, __u32);
    __type(value, struct call_shape);
} call_shapes SEC(".maps");

struct call {
    struct text target, to;
    __u64 args[8]; /* a power of two, and 0 past CALL_ARGS, which is where CALL_NO_ARG lands */
};

/* One for each CPU will do: the kernel never runs a tracepoint's program twice at once on one. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct call);
} calls SEC(".maps");

static __always_inline __u64 argument(const struct call *call, __u64 index)
{
    OPAQUE(index);
    return call->args[index & 7];
}

#define HAS_PREFIX(bytes, prefix) has_prefix((bytes), (prefix), sizeof(prefix) - 1)

static __always_inline int has_prefix(const char *bytes, const char *prefix, const int length)
{
#pragma clang loop unroll(full)
    for (int i = 0; i < length; i++)
        if (bytes[i] != prefix[i])
            return 0;
    return length;
}

/* What /proc/self means is known only here: the process may be gone before user space looks.
 * Returns how many bytes stand for `*dir`. */
VERIFIED_ONCE int skip_own_links(const struct text *text, int *dir)
{
    if (!text || !dir)
        return 0;

    int length = HAS_PREFIX(text->bytes, "/proc/self/root/");

    if (length)
        return length - 1;
    length = HAS_PREFIX(text->bytes, "/proc/self/cwd/");
    if (length) {
        *dir = AT_FDCWD;
        return length;
    }
    length = HAS_PREFIX(text->bytes, "/proc/self/fd/") ?: HAS_PREFIX(text->bytes, "/dev/fd/");
    if (!length)
        return 0;
    *dir = 0;
    for (int i = 0; i < FD_DIGITS && (__u8)(text->bytes[length] - '0') <= 9; i++)
        *dir = *dir * 10 + text->bytes[length++] - '0';
    return length + (text->bytes[length] == '/');
}

static __always_inline bool prepend_directory(struct text *text, int dir)
{
    const struct task_struct *task = (void *)bpf_get_current_task();
    const struct fs_struct *fs = BPF_CORE_READ(task, fs);
    struct place place = { BPF_CORE_READ(fs, pwd.dentry), BPF_CORE_READ(fs, pwd.mnt) };

    if (dir != AT_FDCWD) {
        const struct file *file = file_of_descriptor(dir);

        if (!file)
            return false;
        place = place_of_file(file);
    }
    if (namespace_of(place.vfsmount) == MNT_NS_INTERNAL)
        return false;
    if (text->start != text->end)
        text->bytes[--text->start & (TEXT_MAX - 1)] = '/';
    text_prepend_path(text, &place);
    return true;
}

/* Makes an absolute path of a call's directory and path. A NULL path means the directory itself. */
VERIFIED_ONCE int spell_argument(struct text *text, int dir, __u64 path, __u32 limit)
{
    if (!text)
        return false;
    text_clear(text);
    if (!path)
        return prepend_directory(text, dir);
    if (limit > TEXT_MAX - 1)
        limit = TEXT_MAX - 1;

    const long size = bpf_probe_read_user_str(text->bytes, limit, (void *)path);

    if (size <= 0)
        return false;

    const __u64 skipped = skip_own_links(text, &dir);
    __u64 length = size - 1 - skipped, start = TEXT_MAX - 1 - length;

    /* In pieces, since the verifier cannot see that the start and the length fit together. */
    text->start = start;
#pragma clang loop unroll(disable)
    for (__u64 done = 0; done < TEXT_MAX && done < length; done += TEXT_NAME_MAX / 2) {
        __u64 at = start + done, piece = length - done;

        if (piece > TEXT_NAME_MAX / 2)
            piece = TEXT_NAME_MAX / 2;
        OPAQUE(at);
        OPAQUE(piece);
        bpf_probe_read_user(text->bytes + (at & (TEXT_MAX - 1)), piece & (TEXT_NAME_MAX - 1),
                            (void *)(path + skipped + done));
    }
    if (length > 0 && text->bytes[text->start & (TEXT_MAX - 1)] == '/')
        return true;
    return prepend_directory(text, dir);
}

static __always_inline bool spell_socket(struct text *text, __u64 address, __u32 size)
{
    struct {
        __u16 family;
        char first;
    } head = { 0 };

    bpf_probe_read_user(&head, sizeof(__u16) + 1, (void *)address);
    if (head.family != AF_UNIX || size <= sizeof(__u16) || size > sizeof(__u16) + SOCKET_PATH_MAX)
        return false;
    address += sizeof(__u16);
    size -= sizeof(__u16);
    if (head.first != '\0')
        return spell_argument(text, AT_FDCWD, address, size + 1);
    text->start = 0;
    text->end = size;
    OPAQUE(size);
    return bpf_probe_read_user(text->bytes, size & (TEXT_NAME_MAX - 1), (void *)address) == 0;
}

static __always_inline bool spell_call(struct call *call, const struct call_shape *shape)
{
    const __u64 path = argument(call, shape->path);
    struct {
        __u64 address;
        __u32 size;
    } socket = { path, argument(call, shape->path + 1) };

    if (shape->traits & CALL_MSGHDR)
        bpf_probe_read_user(&socket, sizeof(socket), (void *)path);
    if (shape->traits & (CALL_SOCKADDR | CALL_MSGHDR))
        return spell_socket(&call->target, socket.address, socket.size);

    const int dir = shape->dir == CALL_NO_ARG ? AT_FDCWD : (int)argument(call, shape->dir);
    const int to_dir = shape->to_dir == CALL_NO_ARG ? AT_FDCWD : (int)argument(call, shape->to_dir);

    return spell_argument(&call->target, dir, path, TEXT_MAX) &&
           (shape->to_path == CALL_NO_ARG ||
            spell_argument(&call->to, to_dir, argument(call, shape->to_path), TEXT_MAX));
}

/* Settles what the call's flags leave open. False if it asked for nothing that a policy covers. */
static __always_inline bool read_flags(struct attempt *attempt, __u16 traits, __u64 flags)
{
    attempt->detail = traits & CALL_FOLLOWS;
    if (traits & CALL_OPEN_HOW)
        bpf_probe_read_user(&flags, sizeof(flags), (void *)flags);
    if (traits & (CALL_OPEN | CALL_OPEN_HOW)) {
        attempt->op = flags & (O_ACCMODE | O_TRUNC) ? DENIAL_WRITE : DENIAL_READ;
        attempt->detail |= flags & O_CREAT ? CALL_CREATES : 0;
    }
    if ((traits & CALL_AT_FLAGS) && (flags & (AT_SYMLINK_NOFOLLOW | AT_SYMLINK_FOLLOW)))
        attempt->detail = flags & AT_SYMLINK_FOLLOW ? CALL_FOLLOWS : 0;
    return !(traits & CALL_MMAP) || (flags & PROT_EXEC);
}

VERIFIED_ONCE int report_call(const struct sandbox_entry *box, struct call *call,
                              const struct call_shape *shape, long result)
{
    if (!box || !call || !shape)
        return 0;

    const bool has_succeeded = result >= 0;
    struct attempt attempt = attempt_of(shape->op, has_succeeded ? CAUSE_OBSERVED : CAUSE_INFERRED);

    text_clear(&call->to);
    if (!read_flags(&attempt, shape->traits, argument(call, shape->flags)) ||
        !spell_call(call, shape))
        return 0;
    if (result == -EACCES || (result == -EROFS && (attempt.detail & CALL_FOLLOWS)))
        attempt.detail |= CALL_FOUND;
    if (attempt.op == DENIAL_EXEC)
        arguments_of_call(&call->to);
    if (has_succeeded && attempt.op <= DENIAL_SETATTR)
        return first_report(box, &attempt, &call->target, &call->to);
    return report_denial(box, &attempt, &call->target, &call->to);
}

VERIFIED_ONCE int report_open(const struct sandbox_entry *box, struct text *path, __u32 fd)
{
    const struct file *file = file_of_descriptor(fd);
    const __u32 mode = BPF_CORE_READ(file, f_mode);
    const bool changes = mode & (FMODE_WRITE | FMODE_CREATED);

    if (!box || !path || !(changes || (box->flags & SANDBOX_AUDIT_READ)))
        return 0;

    const struct place place = place_of_file(file);
    struct attempt attempt =
        attempt_of(mode & FMODE_CREATED ? DENIAL_CREATE : DENIAL_WRITE, CAUSE_OBSERVED);

    text_clear(path);
    if (!first_has_contents(place.dentry) || text_prepend_path(path, &place) != WALK_NAMED)
        return 0;
    attempt.detail = CALL_IS_REAL;
    if (changes)
        first_report(box, &attempt, path, NULL);
    attempt.op = DENIAL_READ;
    return mode & FMODE_READ ? first_report(box, &attempt, path, NULL) : 0;
}

static __always_inline bool is_asked_for(const struct sandbox_entry *box, enum denial_op op)
{
    return (op <= DENIAL_SETATTR ||
            (op == DENIAL_CONNECT_UNIX && (box->flags & SANDBOX_AUDIT_NET))) &&
           !((box->flags & SANDBOX_CONTAINER) && runtime_is_current());
}

static __always_inline bool may_be_denial(long result)
{
    return result == -EACCES || result == -EPERM || result == -EROFS || result == -EXDEV ||
           result == -EBUSY;
}

SEC("raw_tp/sys_exit")
int sys_exit(const struct bpf_raw_tracepoint_args *tracepoint)
{
    const long result = (long)tracepoint->args[1];
    const struct pt_regs *registers = (void *)tracepoint->args[0];
    struct sandbox_entry box = { 0 };

    /* Every system call on the host comes this far. */
    if ((result < 0 && !may_be_denial(result)) || !sandbox_of_current(&box) ||
        !(box.flags & (result < 0 ? SANDBOX_INFERRED : SANDBOX_OBSERVED)))
        return 0;

    const __u32 number = BPF_CORE_READ(registers, orig_ax), only = 0;
    const struct call_shape *shape = bpf_map_lookup_elem(&call_shapes, &number);
    struct call *call = bpf_map_lookup_elem(&calls, &only);

    if (!shape || !call || !(shape->traits & CALL_WATCHED) ||
        (result >= 0 && !is_asked_for(&box, shape->op)))
        return 0;
    if (result >= 0 && (shape->traits & (CALL_OPEN | CALL_OPEN_HOW)))
        return report_open(&box, &call->target, result);
    call->args[0] = BPF_CORE_READ(registers, di);
    call->args[1] = BPF_CORE_READ(registers, si);
    call->args[2] = BPF_CORE_READ(registers, dx);
    call->args[3] = BPF_CORE_READ(registers, r10);
    call->args[4] = BPF_CORE_READ(registers, r8);
    call->args[5] = BPF_CORE_READ(registers, r9);
    return report_call(&box, call, shape, result);
}
