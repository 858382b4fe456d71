/* bpf/files.bpf.c: the LSM hooks for files and programs.
 *
 * A hook's arguments are read by position, which lets one program fit the kernels in which only
 * their types differ. A program whose section starts with '?' is loaded where its hook exists. */
#include <linux/ioctl.h>
#include <linux/magic.h>

#include "bpf/judge.h"

#define READ TABLE_BIT(TABLE_READ)
#define WRITE TABLE_BIT(TABLE_WRITE)

/* For the hooks in which bpf_d_path() is allowed, at a third of the cost of a walk. */
static __always_inline int check_file(const struct sandbox_entry *box, struct file *file,
                                      __u32 rights, enum denial_op op)
{
    struct scratch *scratch = hook_scratch();
    struct dentry *dentry = file->f_path.dentry;
    struct question question = { { dentry, file->f_path.mnt }, rights, op, false };

    if (scratch) {
        const long size = bpf_d_path(&file->f_path, scratch->target.bytes, TEXT_MAX);

        scratch->target.start = 0;
        scratch->target.end = size - 1;
        /* An unlinked file is judged by the name that it had, to which bpf_d_path() adds
         * " (deleted)". Asking afterwards leaves no gap for an unlink to fall into. */
        question.is_spelled = size > 1 && dentry->d_hash.pprev != NULL;
    }
    return judge_errno(judge_question(box, &question, scratch));
}

static __always_inline int check_place(struct dentry *dentry, struct vfsmount *vfsmount,
                                       __u32 rights, enum denial_op op)
{
    struct sandbox_entry box = { 0 };

    if (!hook_is_confined(&box))
        return LSM_ALLOW;

    const struct question question = { { dentry, vfsmount }, rights, op, false };

    return judge_errno(judge_question(&box, &question, hook_scratch()));
}

static __always_inline int check_path(const struct path *path, __u32 rights, enum denial_op op)
{
    return check_place(path->dentry, path->mnt, rights, op);
}

/* For hooks that start with a directory and a name in it. */
static __always_inline int check_entry(const __u64 *args, __u32 rights, enum denial_op op)
{
    const struct path *directory = (void *)args[0];

    return check_place((void *)args[1], directory->mnt, rights, op);
}

/* ---- Contents ---- */

SEC("lsm/file_open")
int file_open(const __u64 *args)
{
    struct file *file = (void *)args[0];
    struct sandbox_entry box = { 0 };

    if (!hook_is_confined(&box))
        return LSM_ALLOW;

    const __u32 flags = file->f_flags, mode = file->f_mode & (FMODE_READ | FMODE_WRITE);
    const bool writes = mode != FMODE_READ || (flags & O_TRUNC);

    /* The ELF loader is opened this way too, and it needs no right to be executed. */
    if (flags & OPEN_FOR_EXEC)
        return check_file(&box, file, READ, DENIAL_EXEC);
    return check_file(&box, file, (mode != FMODE_WRITE ? READ : 0) | (writes ? WRITE : 0),
                      writes ? DENIAL_WRITE : DENIAL_READ);
}

SEC("lsm/path_truncate")
int path_truncate(const __u64 *args)
{
    return check_path((void *)args[0], WRITE, DENIAL_WRITE);
}

SEC("?lsm/file_truncate")
int file_truncate(const __u64 *args)
{
    const struct file *file = (void *)args[0];

    return check_path(&file->f_path, WRITE, DENIAL_WRITE);
}

/* Watching a directory is a way to list it. */
SEC("lsm/path_notify")
int path_notify(const __u64 *args)
{
    return check_path((void *)args[0], READ, DENIAL_READ);
}

/* ---- Names ---- */

SEC("lsm/path_mknod")
int path_mknod(const __u64 *args)
{
    const struct dentry *dentry = (void *)args[1];

    /* With O_CREAT this runs before an uncached name is looked up, as /dev/stdout's target always
     * is. Nothing can be made there anyway. */
    if (dentry->d_sb->s_magic == PROC_SUPER_MAGIC)
        return LSM_ALLOW;
    return check_entry(args, WRITE, DENIAL_CREATE);
}

SEC("lsm/path_mkdir")
int path_mkdir(const __u64 *args)
{
    return check_entry(args, WRITE, DENIAL_CREATE);
}

SEC("lsm/path_symlink")
int path_symlink(const __u64 *args)
{
    return check_entry(args, rights_to_arrive(S_IFLNK), DENIAL_CREATE);
}

SEC("lsm/path_unlink")
int path_unlink(const __u64 *args)
{
    return check_entry(args, WRITE, DENIAL_DELETE);
}

SEC("lsm/path_rmdir")
int path_rmdir(const __u64 *args)
{
    return check_entry(args, WRITE, DENIAL_DELETE);
}

static __always_inline int check_move(struct dentry *from, struct dentry *to,
                                      const struct path *to_directory, enum denial_op op,
                                      bool exchanges)
{
    struct sandbox_entry box = { 0 };

    if (!hook_is_confined(&box))
        return LSM_ALLOW;

    /* The kernel refuses both calls across mounts, so the new name's mount is the old one's. */
    const struct move move = {
        .from = { from, to_directory->mnt },
        .to = { to, to_directory->mnt },
        .op = op,
        .from_type = BPF_CORE_READ(from, d_inode, i_mode) & S_IFMT,
        .to_type = exchanges ? BPF_CORE_READ(to, d_inode, i_mode) & S_IFMT : 0,
    };

    return judge_errno(judge_move(&box, &move));
}

SEC("lsm/path_link")
int path_link(const __u64 *args)
{
    return check_move((void *)args[0], (void *)args[2], (void *)args[1], DENIAL_LINK, false);
}

SEC("lsm/path_rename")
int path_rename(const __u64 *args)
{
    return check_move((void *)args[1], (void *)args[3], (void *)args[2], DENIAL_RENAME,
                      args[4] & RENAME_EXCHANGE);
}

/* ---- Attributes ---- */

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

static __always_inline int check_attribute(struct dentry *dentry)
{
    struct task_struct *task = bpf_get_current_task_btf();

    /* An overlay repeats the call on its upper layer, with its mounter's credentials. */
    if (task->cred != task->real_cred)
        return LSM_ALLOW;

    __u64 *noted = bpf_task_storage_get(&written_mounts, task, NULL, 0);
    __u64 vfsmount = 0;

    /* Used once, so that a note that was missed denies and cannot be stood in for by an old one. */
    if (noted) {
        vfsmount = *noted;
        *noted = 0;
    }
    return check_place(dentry, (void *)vfsmount, WRITE, DENIAL_SETATTR);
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

/* ---- Code ---- */

/* Runs for a script and again for its interpreter, but not for the ELF loader. */
SEC("lsm/bprm_check_security")
int bprm_check_security(const __u64 *args)
{
    const struct linux_binprm *program = (void *)args[0];

    return check_path(&program->file->f_path, TABLE_BIT(TABLE_EXEC), DENIAL_EXEC);
}

SEC("lsm/mmap_file")
int mmap_file(const __u64 *args)
{
    struct file *file = (void *)args[0];
    struct sandbox_entry box = { 0 };

    if (!file || !(args[2] & PROT_EXEC) || !hook_is_confined(&box) ||
        hook_argument_is_null(args[0]))
        return LSM_ALLOW;
    return check_file(&box, file, TABLE_BIT(TABLE_MAP), DENIAL_MAP);
}

SEC("lsm/file_mprotect")
int file_mprotect(const __u64 *args)
{
    const struct vm_area_struct *area = (void *)args[0];
    const struct file *file = area->vm_file;

    /* Shared anonymous memory is backed by a private file, and is no more a program than the
     * heap. */
    if (!file || !(args[2] & PROT_EXEC) || (area->vm_flags & VM_EXEC) ||
        (BPF_CORE_READ(file, f_inode, i_flags) & S_PRIVATE))
        return LSM_ALLOW;
    return check_path(&file->f_path, TABLE_BIT(TABLE_MAP), DENIAL_MAP);
}
