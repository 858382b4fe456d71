/* bpf/attributes.bpf.c: the LSM hooks for a file's mode, owner, times, flags, xattrs and ACLs. */
#include <linux/ioctl.h>

#include "bpf/judge.h"

#define WRITE TABLE_BIT(TABLE_WRITE)

SEC("lsm/path_chmod")
int path_chmod(const __u64 *args)
{
    return check_path((void *)args[0], WRITE, DENIAL_SETATTR);
}

SEC("lsm/path_chown")
int path_chown(const __u64 *args)
{
    return check_path((void *)args[0], WRITE, DENIAL_SETATTR);
}

/* These requests change a file through a descriptor that is open only for reading. */
SEC("lsm/file_ioctl")
int file_ioctl(const __u64 *args)
{
    const struct file *file = (void *)args[0];

    switch (args[1] & 0xffff) { /* the type and the number, whatever the size */
    case _IO('f', 2):           /* FS_IOC_SETFLAGS */
    case _IO('f', 4):           /* EXT4_IOC_SETVERSION */
    case _IO('f', 19):          /* FS_IOC_SET_ENCRYPTION_POLICY */
    case _IO('f', 133):         /* FS_IOC_ENABLE_VERITY */
    case _IO('v', 2):           /* FS_IOC_SETVERSION */
    case _IO('X', 32):          /* FS_IOC_FSSETXATTR */
        return check_path(&file->f_path, WRITE, DENIAL_SETATTR);
    default:
        return LSM_ALLOW;
    }
}

/* The hooks for times, xattrs and ACLs are given no mount. But each such call has just asked for
 * write access to its mount, so that is noted on the way. */
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(pinning, LIBBPF_PIN_BY_NAME);
    __type(key, int);
    __type(value, __u64);
} written_mounts SEC(".maps");

static __always_inline int note_mount(const struct vfsmount *vfsmount)
{
    struct sandbox_entry box = { 0 };

    if (!hook_is_confined(&box))
        return 0;

    __u64 *noted = bpf_task_storage_get(&written_mounts, bpf_get_current_task_btf(), NULL,
                                        BPF_LOCAL_STORAGE_GET_F_CREATE);

    if (noted)
        *noted = (__u64)vfsmount;
    return 0;
}

SEC("fentry/mnt_want_write")
int note_path_mount(const __u64 *args)
{
    return note_mount((void *)args[0]);
}

SEC("fentry/mnt_want_write_file")
int note_file_mount(const __u64 *args)
{
    const struct file *file = (void *)args[0];

    return note_mount(file->f_path.mnt);
}

/* With kernel preemption a note can be missed. The one before, or else the working directory's
 * mount, then stands in: a path through any of its mounts is one that the task could have used. */
static __always_inline struct vfsmount *mount_for(const struct dentry *dentry,
                                                  struct task_struct *task)
{
    struct vfsmount *const *noted = bpf_task_storage_get(&written_mounts, task, NULL, 0);
    struct vfsmount *vfsmount = noted ? *noted : NULL;
    const bool is_pathless = BPF_CORE_READ(dentry, d_parent) == dentry;

    /* The kernel's own mounts are not judged, and one may be an overlay's view of the same disk. */
    if (BPF_CORE_READ(vfsmount, mnt_sb) == BPF_CORE_READ(dentry, d_sb) &&
        (is_pathless || namespace_of(vfsmount) != MNT_NS_INTERNAL))
        return vfsmount;
    return BPF_CORE_READ(task, fs, pwd.mnt);
}

static __always_inline int check_attribute(struct dentry *dentry)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct sandbox_entry box = { 0 };

    /* An overlay repeats the call on its upper layer, with its mounter's credentials. */
    if (task->cred != task->real_cred || !hook_is_confined(&box))
        return LSM_ALLOW;
    return check_confined_place(&box, dentry, mount_for(dentry, task), WRITE, DENIAL_SETATTR);
}

/* Mode, owner and size have been judged by their own hooks. */
static __always_inline int check_times(struct dentry *dentry, const struct iattr *change)
{
    return change->ia_valid & (ATTR_TIMES_SET | ATTR_TOUCH) ? check_attribute(dentry) : LSM_ALLOW;
}

/* The suffix is the number of arguments that the hook must have. */
SEC("?lsm/inode_setattr")
int inode_setattr_2(const __u64 *args)
{
    return check_times((void *)args[0], (void *)args[1]);
}

SEC("?lsm/inode_setattr")
int inode_setattr_3(const __u64 *args)
{
    return check_times((void *)args[1], (void *)args[2]);
}

SEC("lsm/inode_setxattr")
int inode_setxattr(const __u64 *args)
{
    return check_attribute((void *)args[1]);
}

SEC("lsm/inode_removexattr")
int inode_removexattr(const __u64 *args)
{
    return check_attribute((void *)args[1]);
}

SEC("?lsm/inode_set_acl")
int inode_set_acl(const __u64 *args)
{
    return check_attribute((void *)args[1]);
}

SEC("?lsm/inode_remove_acl")
int inode_remove_acl(const __u64 *args)
{
    return check_attribute((void *)args[1]);
}

SEC("?lsm/inode_file_setattr")
int inode_file_setattr(const __u64 *args)
{
    return check_attribute((void *)args[0]);
}
