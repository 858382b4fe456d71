/* bpf/files.bpf.c: the LSM hooks for files' contents and names, and for programs. */
#include <linux/magic.h>

#include "bpf/judge.h"
#include "bpf/short_path.h"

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

/* What check_file() would find for a short path that is allowed, with no scratch and no report. */
static __noinline int is_plainly_allowed(const struct sandbox_entry *box, struct file *file,
                                         __u32 rights)
{
    struct short_path path;

    if (!KERNEL_IS_6_7())
        path = (struct short_path){ 0 }; /* older verifiers ask for it */

    return bpf_d_path(&file->f_path, (char *)path.words, sizeof(path.words)) > 1 &&
           file->f_path.dentry->d_hash.pprev != NULL &&
           namespace_of(file->f_path.mnt) == namespace_of_current() &&
           (short_path_rights(box, &path) & rights) == rights;
}

/* Whether an overlay opened this for itself, behind the file that the task sees. Its layers are the
 * only internal mounts of file systems that are not the kernel's own. */
static __always_inline bool is_layers_file(const struct file *file)
{
    return namespace_of(BPF_CORE_READ(file, f_path.mnt)) == MNT_NS_INTERNAL &&
           !(BPF_CORE_READ(file, f_path.mnt, mnt_sb, s_flags) & SB_KERNMOUNT);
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
        return is_layers_file(file) ? LSM_ALLOW : check_file(&box, file, READ, DENIAL_EXEC);

    const __u32 rights = (mode != FMODE_WRITE ? READ : 0) | (writes ? WRITE : 0);
    const bool is_audited = box.flags & (SANDBOX_AUDIT_READ | (writes ? SANDBOX_AUDIT_WRITE : 0));

    return !is_audited && short_path_suits(box.table) && is_plainly_allowed(&box, file, rights)
               ? LSM_ALLOW
               : check_file(&box, file, rights, writes ? DENIAL_WRITE : DENIAL_READ);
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

/* ---- Code ---- */

/* Runs for a script and again for its interpreter, but not for the ELF loader. */
SEC("lsm/bprm_check_security")
int bprm_check_security(const __u64 *args)
{
    const struct linux_binprm *program = (void *)args[0];
    const struct path *path = &program->file->f_path;
    struct sandbox_entry box = { 0 };

    /* A runtime executes a copy of itself on the way in. */
    if (!hook_is_inside(&box) ||
        ((box.flags & SANDBOX_CONTAINER) && runtime_is_program(BPF_CORE_READ(program, file))))
        return LSM_ALLOW;
    return check_confined_place(&box, path->dentry, path->mnt, TABLE_BIT(TABLE_EXEC), DENIAL_EXEC);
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

    const struct backing_file *backing = (const void *)file;
    struct place place = place_of_file(file);

    if (bpf_core_field_exists(backing->user_path) && is_layers_file(file))
        place = (struct place){ BPF_CORE_READ(backing, user_path.dentry),
                                BPF_CORE_READ(backing, user_path.mnt) };
    return check_place(place.dentry, place.vfsmount, TABLE_BIT(TABLE_MAP), DENIAL_MAP);
}
