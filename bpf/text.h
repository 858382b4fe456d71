/* bpf/text.h: spell out a path by walking dentries and mounts. */
#pragma once
#include "bpf/kernel.h"
#include "bpf/shared.h"

/* The text is bytes[start] up to bytes[end]. */
struct text {
    __u32 start, end;
    char bytes[TEXT_MAX + TEXT_NAME_MAX];
};

/* A struct path that the verifier does not follow. */
struct place {
    struct dentry *dentry;
    struct vfsmount *vfsmount;
};

enum walk_result {
    WALK_TOO_LONG, /* the text holds the path's end */
    WALK_NAMED,    /* from the current task's root */
    WALK_ASTRAY,   /* from some other root */
};

struct walk {
    struct place at, root;
    void *text;
    __u64 result;
};

static __always_inline struct mount *mount_of(struct vfsmount *vfsmount)
{
    return (void *)vfsmount - bpf_core_field_offset(struct mount, mnt);
}

static __always_inline struct mnt_namespace *namespace_of(struct vfsmount *vfsmount)
{
    const struct mount *mount = mount_of(vfsmount);

    return BPF_CORE_READ(mount, mnt_ns);
}

static __always_inline long walk_finish(struct walk *walk, enum walk_result result)
{
    walk->result = result;
    return LOOP_DONE;
}

static __always_inline long walk_leave_mount(struct walk *walk)
{
    struct mount *mount = mount_of(walk->at.vfsmount);
    struct mount *parent = BPF_CORE_READ(mount, mnt_parent);

    if (parent == mount || !parent)
        return walk_finish(walk, WALK_ASTRAY);
    walk->at.dentry = BPF_CORE_READ(mount, mnt_mountpoint);
    walk->at.vfsmount = (void *)parent + bpf_core_field_offset(struct mount, mnt);
    return LOOP_AGAIN;
}

/* Puts one name before the text. `room` is a power of two. */
static __always_inline long walk_step(struct walk *walk, __u32 *start, char *bytes, __u32 room)
{
    struct dentry *dentry = walk->at.dentry;
    struct vfsmount *vfsmount = walk->at.vfsmount;

    if (dentry == walk->root.dentry && vfsmount == walk->root.vfsmount)
        return walk_finish(walk, WALK_NAMED);
    if (dentry == BPF_CORE_READ(vfsmount, mnt_root))
        return walk_leave_mount(walk);

    const unsigned int version = BPF_CORE_READ(dentry, d_seq.seqcount.sequence);
    struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
    const unsigned char *name = BPF_CORE_READ(dentry, d_name.name);
    __u64 length = BPF_CORE_READ(dentry, d_name.len);

    if (length >= TEXT_NAME_MAX || length >= *start)
        return walk_finish(walk, WALK_TOO_LONG);

    __u64 at = *start - length - 1;

    OPAQUE(at);
    OPAQUE(length);
    at &= room - 1;
    bytes[at] = '/';
    const long failed = bpf_probe_read_kernel(bytes + at + 1, length & (TEXT_NAME_MAX - 1), name);

    /* A rename in between could pair one name's length with another's bytes, and so let a workload
     * be judged by a name that the directory never had. */
    if (failed || (version & 1) || version != BPF_CORE_READ(dentry, d_seq.seqcount.sequence))
        return LOOP_AGAIN;
    *start = at;
    walk->at.dentry = parent;
    return parent == dentry ? walk_finish(walk, WALK_ASTRAY) : LOOP_AGAIN;
}

static long walk_text_step(__u32 index, struct walk *walk)
{
    struct text *text = walk->text;

    (void)index;
    return walk_step(walk, &text->start, text->bytes, TEXT_MAX);
}

static long walk_exe_step(__u32 index, struct walk *walk)
{
    struct exe_text *text = walk->text;

    (void)index;
    return walk_step(walk, &text->start, text->bytes, EXE_MAX);
}

static __always_inline struct place place_of(const struct path *path)
{
    return (struct place){ BPF_CORE_READ(path, dentry), BPF_CORE_READ(path, mnt) };
}

static __always_inline struct place place_of_file(const struct file *file)
{
    return (struct place){ BPF_CORE_READ(file, f_path.dentry), BPF_CORE_READ(file, f_path.mnt) };
}

static __always_inline struct place place_of_root(void)
{
    const struct task_struct *task = (void *)bpf_get_current_task();
    const struct fs_struct *fs = BPF_CORE_READ(task, fs);

    return (struct place){ BPF_CORE_READ(fs, root.dentry), BPF_CORE_READ(fs, root.mnt) };
}

static __always_inline void text_clear(struct text *text)
{
    text->start = text->end = TEXT_MAX - 1;
}

/* Puts the path of `place` before what `text` holds, and returns an enum walk_result. */
VERIFIED_ONCE int text_prepend_path(struct text *text, const struct place *place)
{
    if (!text || !place)
        return WALK_TOO_LONG;

    struct walk walk = { .at = *place, .root = place_of_root(), .text = text };

    bpf_loop(TEXT_MAX, walk_text_step, &walk, 0);
    if (text->start == text->end)
        text->bytes[--text->start & (TEXT_MAX - 1)] = '/';
    return (int)walk.result;
}

/* A path too long for it keeps its end, and loses its first slash. */
VERIFIED_ONCE int text_of_exe(struct exe_text *text)
{
    const struct task_struct *task = (void *)bpf_get_current_task();
    const struct file *exe = BPF_CORE_READ(task, mm, exe_file);

    if (!text || !exe)
        return 0;

    struct walk walk = { .at = place_of_file(exe), .root = place_of_root(), .text = text };

    text->start = text->end = EXE_MAX - 1;
    bpf_loop(EXE_MAX, walk_exe_step, &walk, 0);
    if (walk.result == WALK_TOO_LONG && text->start < text->end)
        text->start++;
    return 0;
}

/* The current task's file of that number, or NULL. */
static __always_inline struct file *file_of_descriptor(__u32 fd)
{
    const struct task_struct *task = (void *)bpf_get_current_task();
    const struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    struct file *file = NULL;

    if (fd < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);
    return file;
}
