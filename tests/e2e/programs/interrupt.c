/* tests/e2e/programs/interrupt.c: fail or hold one system call of a process that a test started.
 *
 *   interrupt PID own|init N ERRNO
 *
 * It counts the calls that can fail: the process's own, or those of the sandbox that it starts
 * next, up to the command's exec. It prints "ready", and the Nth call's number when that comes. The
 * call fails with ERRNO; with 0 it only waits until stdin is closed. strace cannot do this, since
 * it counts each kind of call and each process apart. */
#include <errno.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, ARGUMENTS = 5, CALL_STOP = SIGTRAP | 0x80, EVENT_SHIFT = 16, DECIMAL = 10 };

/* These need no memory, or have no way to say that they failed. */
/* clang-format off */
static const long sure_calls[] = {
    SYS_arch_prctl, SYS_brk, SYS_clock_gettime, SYS_close, SYS_dup3, SYS_epoll_wait,
    SYS_exit_group,
    SYS_fcntl, SYS_futex, SYS_getegid, SYS_geteuid, SYS_getgid, SYS_getpid, SYS_getrandom,
    SYS_getuid, SYS_kill, SYS_madvise, SYS_munmap, SYS_pidfd_send_signal, SYS_prlimit64,
    SYS_restart_syscall, SYS_rseq, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn,
    SYS_set_robust_list, SYS_set_tid_address, SYS_umask, SYS_wait4,
};
/* clang-format on */

struct hunt {
    pid_t first, init;
    bool wants_init;
    long calls_left;
};

static long number(const char *text)
{
    return strtol(text, NULL, DECIMAL);
}

static long trace(enum __ptrace_request request, pid_t pid, long address, long data)
{
    return syscall(SYS_ptrace, request, pid, address, data);
}

static ino_t pid_namespace_of(pid_t pid)
{
    char path[sizeof("/proc/2147483647/ns/pid")];
    struct stat st;

    snprintf(path, sizeof(path), "/proc/%d/ns/pid", pid);
    return stat(path, &st) == 0 ? st.st_ino : 0;
}

/* The number of a call that can fail and is about to be made, or -1. */
static long coming_call(pid_t pid)
{
    struct __ptrace_syscall_info info = { 0 };

    if (trace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(info), (long)&info) < 0 ||
        info.op != PTRACE_SYSCALL_INFO_ENTRY)
        return -1;
    /* Nor do asking for Landlock's version, changing a watch, and answering a refused call. */
    if ((info.entry.nr == SYS_landlock_create_ruleset && info.entry.args[0] == 0) ||
        (info.entry.nr == SYS_epoll_ctl && info.entry.args[1] != EPOLL_CTL_ADD) ||
        (info.entry.nr == SYS_ioctl && info.entry.args[1] == SECCOMP_IOCTL_NOTIF_SEND))
        return -1;
    for (size_t i = 0; i < sizeof(sure_calls) / sizeof(sure_calls[0]); i++)
        if (sure_calls[i] == (long)info.entry.nr)
            return -1;
    return (long)info.entry.nr;
}

static bool is_followed(struct hunt *hunt, pid_t pid, int event)
{
    if (pid == hunt->first || pid == hunt->init)
        return true;
    if (event == PTRACE_EVENT_EXEC || pid_namespace_of(pid) == pid_namespace_of(hunt->first))
        return false;
    hunt->init = hunt->init ?: pid;
    return true;
}

/* Returns the process, stopped before the call; or -1 once there is none left to follow. */
static pid_t await_call(struct hunt *hunt)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
        const int event = status >> EVENT_SHIFT, stop = WSTOPSIG(status);

        if (!WIFSTOPPED(status))
            continue;
        if (stop == CALL_STOP && hunt->wants_init == (pid != hunt->first) &&
            coming_call(pid) >= 0 && --hunt->calls_left == 0)
            return pid;
        trace(stop == CALL_STOP || is_followed(hunt, pid, event) ? PTRACE_SYSCALL : PTRACE_DETACH,
              pid, 0, stop == CALL_STOP || event ? 0 : stop);
    }
    return -1;
}

static void fail_call(pid_t pid, long code)
{
    trace(PTRACE_POKEUSER, pid, offsetof(struct user_regs_struct, orig_rax), -1);
    trace(PTRACE_POKEUSER, pid, offsetof(struct user_regs_struct, rax), -code);
}

int main(int argc, char **argv)
{
    if (argc != ARGUMENTS) {
        fputs("usage: interrupt PID own|init N ERRNO\n", stderr);
        return EXIT_USAGE;
    }

    struct hunt hunt = { .first = (pid_t)number(argv[1]),
                         .wants_init = strcmp(argv[2], "init") == 0,
                         .calls_left = number(argv[3]) };
    const long code = number(argv[4]);
    const long children = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
    sigset_t all;

    if (trace(PTRACE_SEIZE, hunt.first, 0,
              PTRACE_O_TRACESYSGOOD | (hunt.wants_init ? children : 0)) < 0 ||
        trace(PTRACE_INTERRUPT, hunt.first, 0, 0) < 0) {
        perror("interrupt: cannot trace the process");
        return EXIT_FAILURE;
    }
    dprintf(STDOUT_FILENO, "ready\n");

    const pid_t pid = await_call(&hunt);

    if (pid < 0)
        return EXIT_SUCCESS;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    dprintf(STDOUT_FILENO, "%ld\n", coming_call(pid));
    if (code)
        fail_call(pid, code);
    while (!code && getchar() != EOF)
        continue;
    return EXIT_SUCCESS; /* which lets everything go */
}
