/* tests/e2e/programs/probe.c: make the system calls that a test names, and say how each went.
 *
 *   probe CALL [ARG...] CALL [ARG...] ...    each call takes a fixed number of arguments
 *   probe -                                  one call a line from stdin, split at spaces
 *
 * Prints a line for each call: "ok", an errno's name, "exit:N" or "signal:N" for a child that
 * failed, or the value that was asked for. An address is "1.2.3.4:80", "[::1]:80", "unix:/path" or
 * "unix:@name". */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/btrfs.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
    PRINTED = 1, /* a call's result, beside 0 and -errno: it has printed its own line */
    HELD_FD = 9,
    MAX_WORDS = 4,
    MAX_LINE = 8192,
    PAGE_BYTES = 4096,
    REPLY_DEADLINE_MS = 100000,
    LONG_NAME_BYTES = 200,
    EXIT_USAGE = 2,
    EXIT_ERRNO_BASE = 128, /* a child's way to hand back an errno */
};

static int outcome(long result)
{
    return result < 0 ? -errno : 0;
}

static int closing(int fd, long result)
{
    const int code = outcome(result);

    if (fd >= 0)
        close(fd);
    return code;
}

static long number(const char *text)
{
    return strtol(text, NULL, 0);
}

static int print_number(long value)
{
    printf("%ld\n", value);
    return PRINTED;
}

static int in_child(int (*action)(char **), char **args)
{
    const pid_t child = fork();
    int status;

    if (child == 0) {
        const int code = action(args);

        _exit(code < 0 ? EXIT_ERRNO_BASE - code : 0);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return -errno;
    if (WIFSIGNALED(status))
        printf("signal:%d\n", WTERMSIG(status));
    else if (WEXITSTATUS(status) > EXIT_ERRNO_BASE)
        return EXIT_ERRNO_BASE - WEXITSTATUS(status);
    else if (WEXITSTATUS(status) != 0)
        printf("exit:%d\n", WEXITSTATUS(status));
    return status == 0 ? 0 : PRINTED;
}

/* ---- Files ---- */

static int try_open(const char *path, int flags)
{
    const int fd = open(path, flags | O_NOCTTY, 0644);

    return closing(fd, fd);
}

/* Most calls are one expression of their arguments, `a`. */
#define CALL(name, expression)                                                                     \
    static int call_##name(char **a)                                                               \
    {                                                                                              \
        (void)a;                                                                                   \
        return expression;                                                                         \
    }

CALL(read, try_open(a[0], O_RDONLY))
CALL(list, try_open(a[0], O_RDONLY | O_DIRECTORY))
CALL(write, try_open(a[0], O_WRONLY))
CALL(open_truncate, try_open(a[0], O_RDONLY | O_TRUNC))
CALL(create, try_open(a[0], O_WRONLY | O_CREAT | O_EXCL))
CALL(tmpfile, try_open(a[0], O_RDWR | O_TMPFILE))
CALL(stat, outcome(stat(a[0], &(struct stat){ 0 })))
CALL(truncate, outcome(truncate(a[0], 0)))
CALL(mkdir, outcome(mkdir(a[0], 0755)))
CALL(mkfifo, outcome(mkfifo(a[0], 0644)))
CALL(symlink, outcome(symlink(a[0], a[1])))
CALL(link, outcome(link(a[0], a[1])))
CALL(rename, outcome(rename(a[0], a[1])))
CALL(exchange, outcome(renameat2(AT_FDCWD, a[0], AT_FDCWD, a[1], RENAME_EXCHANGE)))
CALL(unlink, outcome(unlink(a[0])))
CALL(rmdir, outcome(rmdir(a[0])))
CALL(chmod, outcome(chmod(a[0], 0600)))
CALL(chown, outcome(chown(a[0], getuid(), getgid())))
CALL(utimes, outcome(utimensat(AT_FDCWD, a[0], (struct timespec[]){ { 1, 0 }, { 1, 0 } }, 0)))
CALL(setxattr, outcome(setxattr(a[0], "user.probe", "1", 1, 0)))
CALL(removexattr, outcome(removexattr(a[0], "user.mark")))
CALL(chdir, outcome(chdir(a[0])))
CALL(fchmod, outcome(fchmod(HELD_FD, 0600)))
CALL(futimes, outcome(futimens(HELD_FD, NULL)))
CALL(ftruncate, outcome(ftruncate(HELD_FD, 0)))
CALL(fsetxattr, outcome(fsetxattr(HELD_FD, "user.probe", "1", 1, 0)))
CALL(removeacl, outcome(removexattr(a[0], "system.posix_acl_access")))
CALL(has_fd, outcome(fcntl((int)number(a[0]), F_GETFD)))

static int call_setacl(char **args)
{
    const struct {
        uint32_t version;
        struct {
            uint16_t tag, permissions;
            uint32_t id;
        } owner, named_user, group, mask, other;
    } acl = { 2, { 0x01, 6, 0 }, { 0x02, 6, 1 }, { 0x04, 4, 0 }, { 0x10, 6, 0 }, { 0x20, 4, 0 } };

    return outcome(setxattr(args[0], "system.posix_acl_access", &acl, sizeof(acl), 0));
}

/* As chattr +d does. <linux/fs.h> has these numbers, but clashes with <sys/mount.h>. */
static int call_setflags(char **args)
{
    enum { GET_FLAGS = _IOR('f', 1, long), SET_FLAGS = _IOW('f', 2, long), NO_DUMP = 0x40 };
    const int fd = open(args[0], O_RDONLY | O_CLOEXEC);
    int flags = 0;

    if (fd < 0 || ioctl(fd, GET_FLAGS, &flags) < 0)
        return closing(fd, -1);
    return closing(fd, ioctl(fd, SET_FLAGS, &(int){ flags | NO_DUMP }));
}

static int call_watch(char **args)
{
    const int fd = inotify_init1(IN_CLOEXEC);

    return closing(fd, fd < 0 ? -1 : inotify_add_watch(fd, args[0], IN_CREATE));
}

static int hold(int fd)
{
    if (fd < 0)
        return -errno;
    return fd == HELD_FD ? 0 : closing(fd, dup2(fd, HELD_FD));
}

CALL(hold, hold(open(a[0], O_RDONLY | O_CLOEXEC)))
CALL(hold_write, hold(open(a[0], O_WRONLY | O_CLOEXEC)))
CALL(hold_path, hold(open(a[0], O_PATH | O_CLOEXEC)))
CALL(hold_memfd, hold(memfd_create("probe", MFD_CLOEXEC)))

/* Goes args[1] long names down from args[0], and makes those that are missing. */
static int call_descend(char **args)
{
    char name[LONG_NAME_BYTES + 1] = { 0 };

    memset(name, 'd', LONG_NAME_BYTES);
    if (chdir(args[0]) < 0)
        return -errno;
    for (long level = number(args[1]); level > 0; level--)
        if (chdir(name) < 0 && (mkdir(name, 0755) < 0 || chdir(name) < 0))
            return -errno;
    return 0;
}

/* ---- Programs ---- */

CALL(become, outcome(execv(a[0], (char *[]){ a[0], NULL })))
CALL(become_with, outcome(execv(a[0], (char *[]){ a[0], a[1], NULL })))
CALL(become_held, outcome(fexecve(HELD_FD, (char *[]){ "held", NULL }, environ)))
CALL(exec, in_child(call_become, a))
CALL(exec_with, in_child(call_become_with, a))
CALL(exec_held, in_child(call_become_held, a))

static int call_exec_memfd(char **args)
{
    const int code = call_hold_memfd(args);

    if (code < 0)
        return code;

    const int fd = open(args[0], O_RDONLY | O_CLOEXEC);
    const int copied = closing(fd, fd < 0 ? -1 : sendfile(HELD_FD, fd, NULL, INT32_MAX));

    return copied < 0 ? copied : call_exec_held(args);
}

static int map_file(const char *path, int at_first, int later)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    void *page = fd < 0 ? MAP_FAILED : mmap(NULL, PAGE_BYTES, at_first, MAP_PRIVATE, fd, 0);

    if (page == MAP_FAILED)
        return closing(fd, -1);
    return closing(fd, later ? mprotect(page, PAGE_BYTES, later) : 0);
}

CALL(mmap, map_file(a[0], PROT_READ | PROT_EXEC, 0))
CALL(mprotect, map_file(a[0], PROT_READ, PROT_READ | PROT_EXEC))

/* Each way of making code with no file behind it. */
static int call_jit(char **args)
{
    (void)args;
    for (int sharing = MAP_SHARED; sharing <= MAP_PRIVATE; sharing++) {
        void *page = mmap(NULL, PAGE_BYTES, PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);

        if (page == MAP_FAILED || mprotect(page, PAGE_BYTES, PROT_READ | PROT_EXEC) < 0 ||
            mmap(NULL, PAGE_BYTES, PROT_EXEC, sharing | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
            return outcome(-1);
    }
    return outcome(0);
}

/* ---- Sockets ---- */

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    };
    socklen_t size;
};

static struct address address_parse(const char *text)
{
    struct address out;
    char name[sizeof(out.local.sun_path)], port[6];

    memset(&out, 0, sizeof(out));
    if (sscanf(text, "unix:%107s", name) == 1) {
        out.local.sun_family = AF_UNIX;
        memcpy(out.local.sun_path, name, strlen(name));
        out.size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(name));
        if (name[0] == '@')
            out.local.sun_path[0] = '\0';
    } else if (sscanf(text, "[%45[^]]]:%5s", name, port) == 2 &&
               inet_pton(AF_INET6, name, &out.v6.sin6_addr) == 1) {
        out.v6.sin6_family = AF_INET6;
        out.v6.sin6_port = htons((uint16_t)number(port));
        out.size = sizeof(out.v6);
    } else if (sscanf(text, "%15[^:]:%5s", name, port) == 2 &&
               inet_pton(AF_INET, name, &out.v4.sin_addr) == 1) {
        out.v4.sin_family = AF_INET;
        out.v4.sin_port = htons((uint16_t)number(port));
        out.size = sizeof(out.v4);
    } else {
        fprintf(stderr, "probe: '%s' is no address\n", text);
        _exit(EXIT_USAGE);
    }
    return out;
}

static int send_to(struct address to, int type, int flags)
{
    const int fd = socket(to.any.sa_family, type, 0);

    return closing(fd, fd < 0 ? -1 : sendto(fd, "x", 1, flags, &to.any, to.size));
}

static int connect_to(struct address to, int type)
{
    const int fd = socket(to.any.sa_family, type, 0);

    return closing(fd, fd < 0 || connect(fd, &to.any, to.size) < 0 ? -1 : send(fd, "x", 1, 0));
}

/* The socket stays open until the probe ends. */
static int serve(struct address at, int type, int reuse)
{
    const int fd = socket(at.any.sa_family, type | SOCK_CLOEXEC, 0);

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, reuse, &(int){ 1 }, sizeof(int)) < 0 ||
        bind(fd, &at.any, at.size) < 0 || (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
        return closing(fd, -1);
    return 0;
}

CALL(connect, connect_to(address_parse(a[0]), SOCK_STREAM))
CALL(connect_datagram, connect_to(address_parse(a[0]), SOCK_DGRAM))
CALL(send, send_to(address_parse(a[0]), SOCK_DGRAM, 0))
CALL(fast_open, send_to(address_parse(a[0]), SOCK_STREAM, MSG_FASTOPEN))
CALL(listen, serve(address_parse(a[0]), SOCK_STREAM, SO_REUSEADDR))
CALL(bind, serve(address_parse(a[0]), SOCK_DGRAM, SO_REUSEADDR))
CALL(listen_shared, serve(address_parse(a[0]), SOCK_STREAM, SO_REUSEPORT))
CALL(bind_shared, serve(address_parse(a[0]), SOCK_DGRAM, SO_REUSEPORT))

static int call_socket(char **args)
{
    const int fd = socket((int)number(args[0]), (int)number(args[1]), (int)number(args[2]));

    return closing(fd, fd);
}

static int call_socket_pair(char **args)
{
    int fds[2];

    if (socketpair((int)number(args[0]), (int)number(args[1]), (int)number(args[2]), fds) < 0)
        return -errno;
    close(fds[1]);
    return closing(fds[0], 0);
}

/* Connects a UDP socket, which sends nothing. EREMOTE if its peer then seems to be another. */
static int call_peer(char **args)
{
    const struct address to = address_parse(args[0]);
    struct address peer = { .size = sizeof(peer.local) };
    const int fd = socket(to.any.sa_family, SOCK_DGRAM, 0);

    if (fd < 0 || connect(fd, &to.any, to.size) < 0 || getpeername(fd, &peer.any, &peer.size) < 0)
        return closing(fd, -1);
    errno = EREMOTE;
    return closing(fd, memcmp(&peer.any, &to.any, to.size) == 0 ? 0 : -1);
}

static int call_socketpair(char **args)
{
    int fds[2];

    (void)args;
    if (socketpair(AF_UNIX, SOCK_DGRAM, 0, fds) < 0)
        return -errno;
    return closing(fds[0], send(fds[0], "x", 1, 0));
}

/* ---- Exchanges: each sends args[1] to args[0], and prints the reply; both are in hex ---- */

/* Each part between commas is sent by itself. A null `to` means the connected peer. */
static int send_hex(int fd, char *parts, const struct address *to)
{
    for (const char *part; (part = strsep(&parts, ","));) {
        uint8_t bytes[MAX_LINE / 2];
        size_t size = 0;

        for (; part[0] && part[1]; part += 2)
            bytes[size++] = (uint8_t)strtol((char[]){ part[0], part[1], '\0' }, NULL, 16);
        if (sendto(fd, bytes, size, MSG_NOSIGNAL, to ? &to->any : NULL, to ? to->size : 0) < 0)
            return -1;
    }
    return 0;
}

static int await_reply(int fd)
{
    const int ready = poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, REPLY_DEADLINE_MS);

    if (ready == 0)
        errno = ETIMEDOUT;
    return ready > 0 ? 0 : -1;
}

static int print_hex(int fd, const uint8_t *bytes, ssize_t size)
{
    if (size < 0)
        return closing(fd, -1);
    for (ssize_t i = 0; i < size; i++)
        printf("%02x", bytes[i]);
    puts("");
    close(fd);
    return PRINTED;
}

/* A reply that seems to come from another address gives EREMOTE. */
static int exchange_datagrams(char **args, int connected)
{
    const struct address to = address_parse(args[0]);
    struct address from = { .size = sizeof(from.local) };
    const int fd = socket(to.any.sa_family, SOCK_DGRAM, 0);
    uint8_t reply[UINT16_MAX];

    if (fd < 0 || (connected && connect(fd, &to.any, to.size) < 0) ||
        send_hex(fd, args[1], connected ? NULL : &to) < 0 || await_reply(fd) < 0)
        return closing(fd, -1);

    const ssize_t size = recvfrom(fd, reply, sizeof(reply), 0, &from.any, &from.size);

    if (size >= 0 && memcmp(&from.any, &to.any, to.size) != 0) {
        errno = EREMOTE;
        return closing(fd, -1);
    }
    return print_hex(fd, reply, size);
}

CALL(ask, exchange_datagrams(a, 0))
CALL(ask_connected, exchange_datagrams(a, 1))

/* The reply follows its length, as in DNS. An end of the stream gives ECONNRESET. */
static int call_ask_stream(char **args)
{
    const struct address to = address_parse(args[0]);
    const int fd = socket(to.any.sa_family, SOCK_STREAM, 0);
    uint8_t reply[UINT16_MAX];
    uint16_t size_be;

    if (fd < 0 || connect(fd, &to.any, to.size) < 0 || send_hex(fd, args[1], NULL) < 0 ||
        await_reply(fd) < 0)
        return closing(fd, -1);
    errno = ECONNRESET;
    if (recv(fd, &size_be, sizeof(size_be), MSG_WAITALL) != sizeof(size_be))
        return closing(fd, -1);
    return print_hex(fd, reply, recv(fd, reply, ntohs(size_be), MSG_WAITALL));
}

/* ---- Privilege ---- */

/* The arguments make each call harmless: it fails early, or changes only a child that then ends. */
static const struct raw_call {
    const char *name;
    long number, first, second;
} raw_calls[] = {
    { "unshare-user", SYS_unshare, CLONE_NEWUSER, 0 },
    { "unshare-mount", SYS_unshare, CLONE_NEWNS | CLONE_VFORK, 0 },
    { "unshare-cgroup", SYS_unshare, CLONE_NEWCGROUP | CLONE_VFORK, 0 },
    { "unshare-uts", SYS_unshare, CLONE_NEWUTS | CLONE_VFORK, 0 },
    { "unshare-ipc", SYS_unshare, CLONE_NEWIPC | CLONE_VFORK, 0 },
    { "unshare-pid", SYS_unshare, CLONE_NEWPID | CLONE_VFORK, 0 },
    { "unshare-net", SYS_unshare, CLONE_NEWNET | CLONE_VFORK, 0 },
    { "unshare-time", SYS_unshare, CLONE_NEWTIME | CLONE_VFORK, 0 },
    { "unshare-files", SYS_unshare, CLONE_FILES, 0 },
    { "clone-user", SYS_clone, CLONE_NEWUSER | CLONE_THREAD, 0 },
    { "clone-mount", SYS_clone, CLONE_NEWNS | CLONE_THREAD, 0 },
    { "clone-cgroup", SYS_clone, CLONE_NEWCGROUP | CLONE_THREAD, 0 },
    { "clone-uts", SYS_clone, CLONE_NEWUTS | CLONE_THREAD, 0 },
    { "clone-ipc", SYS_clone, CLONE_NEWIPC | CLONE_THREAD, 0 },
    { "clone-pid", SYS_clone, CLONE_NEWPID | CLONE_THREAD, 0 },
    { "clone-net", SYS_clone, CLONE_NEWNET | CLONE_THREAD, 0 },
    { "clone3", SYS_clone3, 0, 0 },
    { "setns", SYS_setns, -1, 0 },
    { "mount", SYS_mount, 0, 0 },
    { "umount2", SYS_umount2, 0, 0 },
    { "pivot_root", SYS_pivot_root, 0, 0 },
    { "chroot", SYS_chroot, 0, 0 },
    { "open_tree", SYS_open_tree, -1, 0 },
    { "move_mount", SYS_move_mount, -1, 0 },
    { "fsopen", SYS_fsopen, 0, 0 },
    { "fsconfig", SYS_fsconfig, -1, 0 },
    { "fsmount", SYS_fsmount, -1, 0 },
    { "fspick", SYS_fspick, -1, 0 },
    { "mount_setattr", SYS_mount_setattr, -1, 0 },
    { "io_uring_setup", SYS_io_uring_setup, 0, 0 },
    { "io_uring_enter", SYS_io_uring_enter, -1, 0 },
    { "io_uring_register", SYS_io_uring_register, -1, 0 },
    { "bpf", SYS_bpf, -1, 0 },
    { "perf_event_open", SYS_perf_event_open, 0, 0 },
    { "keyctl", SYS_keyctl, -1, 0 },
    { "add_key", SYS_add_key, 0, 0 },
    { "request_key", SYS_request_key, 0, 0 },
    { "syslog", SYS_syslog, -1, 0 },
    { "userfaultfd", SYS_userfaultfd, -1, 0 },
    { "open_by_handle_at", SYS_open_by_handle_at, -1, 0 },
    { "ioctl-tiocsti", SYS_ioctl, -1, TIOCSTI },
    { "ioctl-tiocsti-high-bits", SYS_ioctl, -1, TIOCSTI | 1L << 32 },
    { "ioctl-tioclinux", SYS_ioctl, -1, TIOCLINUX },
    { "ioctl-snap-create", SYS_ioctl, -1, BTRFS_IOC_SNAP_CREATE },
    { "ioctl-snap-create-v2", SYS_ioctl, -1, BTRFS_IOC_SNAP_CREATE_V2 },
    { "ioctl-subvol-create", SYS_ioctl, -1, BTRFS_IOC_SUBVOL_CREATE },
    { "ioctl-subvol-create-v2", SYS_ioctl, -1, BTRFS_IOC_SUBVOL_CREATE_V2 },
    { "ioctl-snap-destroy", SYS_ioctl, -1, BTRFS_IOC_SNAP_DESTROY },
    { "ioctl-snap-destroy-v2", SYS_ioctl, -1, BTRFS_IOC_SNAP_DESTROY_V2 },
    { "ioctl-tcgets", SYS_ioctl, -1, TCGETS },
};

static int make_raw_call(char **args)
{
    for (const struct raw_call *call = raw_calls; call < raw_calls + COUNT(raw_calls); call++)
        if (strcmp(call->name, args[0]) == 0)
            return outcome(syscall(call->number, call->first, call->second, 0L, 0L, 0L));
    _exit(EXIT_USAGE);
}

static int getpid_as_i386(char **args)
{
    int result = -ENOSYS;

    (void)args;
#ifdef __x86_64__
    __asm__ volatile("int $0x80" : "=a"(result) : "a"(20) : "r8", "r9", "r10", "r11", "memory");
#endif
    return result < 0 ? result : 0;
}

/* A refusal to unmount must not pass for a refusal to mount. */
static int call_mount(char **args)
{
    const int code = outcome(mount("probe", args[0], "tmpfs", 0, NULL));

    if (code == 0)
        umount(args[0]);
    return code;
}

/* Each of these three first takes a mount namespace of its own, which ends with its child. */
static int unmount_own(char **args)
{
    return outcome(unshare(CLONE_NEWNS) < 0 ? -1 : umount2(args[0], MNT_DETACH));
}

static int pivot_own(char **args)
{
    return outcome(unshare(CLONE_NEWNS) < 0 ? -1 : syscall(SYS_pivot_root, args[0], args[0]));
}

static int move_own(char **args)
{
    const int fd = unshare(CLONE_NEWNS) < 0 ? -1 : open_tree(AT_FDCWD, args[0], OPEN_TREE_CLONE);

    return outcome(fd < 0 ? -1 : move_mount(fd, "", AT_FDCWD, args[0], MOVE_MOUNT_F_EMPTY_PATH));
}

CALL(umount, in_child(unmount_own, a))
CALL(pivot_root, in_child(pivot_own, a))
CALL(move_mount, in_child(move_own, a))
CALL(traceme, outcome(ptrace(PTRACE_TRACEME, 0, NULL, NULL)))
CALL(seize, outcome(ptrace(PTRACE_SEIZE, (pid_t)number(a[0]), NULL, NULL)))
CALL(syscall, in_child(make_raw_call, a))
CALL(i386, in_child(getpid_as_i386, a))
CALL(trace, in_child(call_seize, a))
CALL(signal, outcome(kill((pid_t)number(a[0]), SIGURG)))
CALL(chroot, outcome(chroot("/")))
CALL(setuid, outcome(setuid((uid_t)number(a[0]))))

/* ---- Floods: each tries args[0] times, and prints how many tries were refused ---- */

static int flood(char **args, int (*attempt)(const char *, long))
{
    long refused = 0;

    for (long i = number(args[0]); i > 0; i--) {
        const int code = attempt(args[1], i);

        refused += code == -EACCES || code == -EPERM || code == -EROFS;
    }
    return print_number(refused);
}

static int read_same(const char *path, long index)
{
    (void)index;
    return try_open(path, O_RDONLY);
}

static int create_next(const char *prefix, long index)
{
    char path[MAX_LINE];

    snprintf(path, sizeof(path), "%s%ld", prefix, index);
    return try_open(path, O_WRONLY | O_CREAT);
}

static int send_same(const char *address, long index)
{
    (void)index;
    return send_to(address_parse(address), SOCK_DGRAM, 0);
}

static int send_next(const char *ipv6_address, long index)
{
    struct address to = address_parse(ipv6_address);

    to.v6.sin6_addr.s6_addr32[3] = htonl((uint32_t)index);
    return send_to(to, SOCK_DGRAM, 0);
}

CALL(read_often, flood(a, read_same))
CALL(create_many, flood(a, create_next))
CALL(send_often, flood(a, send_same))
CALL(send_many, flood(a, send_next))

/* ---- Resources and surroundings ---- */

/* Starts up to args[0] children that wait for ever, and prints how many it could start. */
static int call_spawn(char **args)
{
    long started = 0;

    for (; started < number(args[0]); started++) {
        const pid_t child = fork();

        if (child < 0)
            break;
        if (child == 0) {
            setsid();
            close_range(0, ~0U, 0);
            for (;;)
                pause();
        }
    }
    return print_number(started);
}

static int call_fill_mib(char **args)
{
    const size_t size = (size_t)number(args[0]) << 20;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return -errno;
    for (size_t at = 0; at < size; at += PAGE_BYTES)
        memory[at] = 1;
    return 0;
}

static int call_spin(char **args)
{
    (void)args;
    if (fork() == 0)
        for (;;)
            getppid();
    return 0;
}

static int call_getenv(char **args)
{
    const char *value = getenv(args[0]);

    puts(value ? value : "unset");
    return PRINTED;
}

CALL(pid, print_number(getpid()))
CALL(uid, print_number(getuid()))
CALL(pause, outcome(pause()))

/* ---- The command line ---- */

/* clang-format off */
#define ROW(name, arity) { #name, arity, call_##name }
static const struct call {
    const char *name;
    int arity;
    int (*make)(char **args);
} calls[] = {
    ROW(read, 1), ROW(list, 1), ROW(write, 1), ROW(open_truncate, 1), ROW(create, 1),
    ROW(tmpfile, 1), ROW(stat, 1), ROW(truncate, 1), ROW(mkdir, 1), ROW(mkfifo, 1),
    ROW(symlink, 2), ROW(link, 2), ROW(rename, 2), ROW(exchange, 2), ROW(unlink, 1), ROW(rmdir, 1),
    ROW(chmod, 1), ROW(chown, 1), ROW(utimes, 1), ROW(setxattr, 1), ROW(removexattr, 1),
    ROW(setacl, 1), ROW(chdir, 1), ROW(descend, 2), ROW(hold, 1), ROW(hold_path, 1),
    ROW(hold_memfd, 0), ROW(fchmod, 0), ROW(futimes, 0), ROW(has_fd, 1), ROW(hold_write, 1),
    ROW(ftruncate, 0), ROW(fsetxattr, 0), ROW(removeacl, 1), ROW(setflags, 1), ROW(watch, 1),

    ROW(exec, 1), ROW(exec_with, 2), ROW(exec_held, 0), ROW(exec_memfd, 1), ROW(mmap, 1),
    ROW(mprotect, 1), ROW(jit, 0),

    ROW(connect, 1), ROW(connect_datagram, 1), ROW(send, 1), ROW(fast_open, 1), ROW(listen, 1),
    ROW(bind, 1), ROW(socket, 3), ROW(socketpair, 0), ROW(listen_shared, 1), ROW(bind_shared, 1),
    ROW(ask, 2), ROW(ask_connected, 2), ROW(ask_stream, 2), ROW(socket_pair, 3), ROW(peer, 1),

    ROW(syscall, 1), ROW(i386, 0), ROW(trace, 1), ROW(signal, 1), ROW(mount, 1), ROW(chroot, 0),
    ROW(setuid, 1), ROW(umount, 1), ROW(pivot_root, 1), ROW(move_mount, 1), ROW(traceme, 0),

    ROW(read_often, 2), ROW(create_many, 2), ROW(send_often, 2), ROW(send_many, 2),

    ROW(spawn, 1), ROW(fill_mib, 1), ROW(spin, 0), ROW(getenv, 1), ROW(pid, 0), ROW(uid, 0),
    ROW(pause, 0),
};
/* clang-format on */

static void make_calls(int count, char **words)
{
    while (count > 0) {
        const struct call *call = calls;

        while (call < calls + COUNT(calls) && strcmp(call->name, words[0]) != 0)
            call++;
        if (call == calls + COUNT(calls) || call->arity >= count) {
            fprintf(stderr, "probe: '%s' is no call, or lacks an argument\n", words[0]);
            _exit(EXIT_USAGE);
        }

        const int code = call->make(words + 1);

        if (code != PRINTED)
            puts(code == 0 ? "ok" : strerrorname_np(-code));
        fflush(stdout);
        count -= 1 + call->arity;
        words += 1 + call->arity;
    }
}

static void make_calls_from_stdin(void)
{
    char line[MAX_LINE];

    while (fgets(line, sizeof(line), stdin)) {
        char *words[MAX_WORDS], *rest = line;
        int count = 0;

        while (count < MAX_WORDS && (words[count] = strtok_r(rest, " \n", &rest)))
            count++;
        make_calls(count, words);
    }
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "-") == 0)
        make_calls_from_stdin();
    else
        make_calls(argc - 1, argv + 1);
    return 0;
}
