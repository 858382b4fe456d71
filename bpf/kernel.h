/* bpf/kernel.h: the few kernel structures and constants that the programs read.
 *
 * The loader finds each field by name in the running kernel, so only the fields in use are here and
 * their order means nothing. */
#pragma once

/* Newer compilers may work out the address of a context's field ahead of its use, which the
 * verifier refuses. This forbids it, and has to come before the definitions. */
#if __has_attribute(preserve_static_offset)
struct __attribute__((preserve_static_offset)) bpf_sock_addr;
struct __attribute__((preserve_static_offset)) bpf_sock;
struct __attribute__((preserve_static_offset)) __sk_buff;
#endif

#include <linux/bpf.h>
#include <linux/errno.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node {
    __u64 id;
};
struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};
struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
};
struct css_set {
    struct cgroup *dfl_cgrp;
};

struct super_block {
    __u32 s_dev;
    unsigned long s_flags, s_magic;
};
struct inode {
    unsigned short i_mode;
    unsigned int i_flags;
};
struct qstr {
    __u32 len;
    const unsigned char *name;
};
struct hlist_bl_node {
    struct hlist_bl_node **pprev;
};
struct seqcount {
    unsigned int sequence;
};
struct seqcount_spinlock {
    struct seqcount seqcount;
};
struct dentry {
    struct seqcount_spinlock d_seq;
    struct hlist_bl_node d_hash;
    struct dentry *d_parent;
    struct qstr d_name;
    struct inode *d_inode;
    struct super_block *d_sb;
};
struct vfsmount {
    struct dentry *mnt_root;
    struct super_block *mnt_sb;
};
struct mnt_namespace {
    int unused;
};
struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
    struct mnt_namespace *mnt_ns;
};
struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};
struct file {
    struct path f_path;
    struct inode *f_inode;
    unsigned int f_flags;
    unsigned int f_mode;
    const struct cred *f_cred;
};
struct backing_file {
    struct path user_path; /* since Linux 6.7 */
};
struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};
struct files_struct {
    struct fdtable *fdt;
};
struct fs_struct {
    struct path root, pwd;
};
struct iattr {
    unsigned int ia_valid;
};
struct linux_binprm {
    struct file *file;
};
struct vm_area_struct {
    unsigned long vm_flags;
    struct file *vm_file;
};
struct mm_struct {
    struct file *exe_file;
    unsigned long arg_start, arg_end;
};

typedef struct {
    __u32 val;
} kuid_t;
struct user_namespace {
    int level;
};
struct cred {
    kuid_t uid;
    struct {
        __u32 unused;
    } cap_effective;
    struct user_namespace *user_ns;
};
struct nsproxy {
    struct mnt_namespace *mnt_ns;
};
struct task_struct {
    int tgid;
    struct task_struct *real_parent;
    const struct cred *real_cred, *cred;
    struct mm_struct *mm;
    struct fs_struct *fs;
    struct files_struct *files;
    struct nsproxy *nsproxy;
    struct css_set *cgroups;
};

struct sock_cgroup_data {
    struct cgroup *cgroup;
};
struct sock_common {
    unsigned char skc_ipv6only : 1;
};
struct sock {
    struct sock_common __sk_common; /* NOLINT(bugprone-reserved-identifier): the kernel's name */
    struct sock_cgroup_data sk_cgrp_data;
};
struct socket {
    struct sock *sk;
};
struct sockaddr_un {
    unsigned short sun_family;
    char sun_path[108];
};
struct unix_address {
    int len;
    struct sockaddr_un name[];
};
struct unix_sock {
    struct unix_address *addr;
    struct path path;
    struct sock *peer;
};

struct pt_regs {
    unsigned long di, si, dx, r10, r8, r9, orig_ax;
};

#pragma clang attribute pop

/* Or later. The loader settles it. */
#define KERNEL_IS_6_7() bpf_core_field_exists(((struct backing_file *)0)->user_path)

/* The mounts that the kernel keeps for itself: pipes, sockets, memfds, an overlay's layers. */
#define MNT_NS_INTERNAL ((struct mnt_namespace *)-EINVAL)

enum {
    FMODE_READ = 0x1,
    FMODE_WRITE = 0x2,
    FMODE_CREATED = 0x100000,
    OPEN_FOR_EXEC = 0x20, /* in f_flags, where no caller of open() can put it */
    O_ACCMODE = 03,
    O_CREAT = 0100,
    O_TRUNC = 01000,
    AT_FDCWD = -100,
    AT_SYMLINK_NOFOLLOW = 0x100,
    AT_SYMLINK_FOLLOW = 0x400,
    RENAME_EXCHANGE = 0x2,
    S_IFMT = 0170000,
    S_IFDIR = 0040000,
    S_IFREG = 0100000,
    S_IFLNK = 0120000,
    S_PRIVATE = 1 << 9,
    SB_KERNMOUNT = 1 << 22,
    ATTR_TIMES_SET = 1 << 16,
    ATTR_TOUCH = 1 << 17,
    PROT_EXEC = 0x4,
    VM_EXEC = 0x4,
    AF_UNIX = 1,
    AF_INET = 2,
    AF_INET6 = 10,
    AF_NETLINK = 16,
    AF_ALG = 38,
    SOCK_STREAM = 1,
    SOCK_DGRAM = 2,
};

/* A function that the verifier checks once, whatever its callers did. It must return int, and must
 * test each pointer argument for NULL. */
#define VERIFIED_ONCE __attribute__((noinline))

/* Hides a value's range from the compiler, so that the mask that the verifier needs stays in. */
#define OPAQUE(variable) __asm__ volatile("" : "+r"(variable))

enum { LOOP_AGAIN = 0, LOOP_DONE = 1 };

/* The kernel lends these helpers only to programs under a GPL-compatible licence. */
char program_licence[] SEC("license") = "GPL";
