/* sandbox/spawn.c: start a program, at a cost that does not grow with our memory or descriptors.
 *
 * fork() copies both, and posix_spawn() the descriptors, only for the exec to drop them. Here the
 * child shares both while we wait. It puts what it needs at reserved low numbers, and takes a table
 * of its own that has only those. */
#include "sandbox/spawn.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/scope.h"

enum { FIRST_SLOT = SPAWN_FDS, IMAGE_SLOT = FIRST_SLOT + SPAWN_FDS };

struct attempt {
    const struct spawn *spawn;
    int problem; /* the child's errno */
};

void spawn_reserve(void)
{
    for (int slot = FIRST_SLOT; slot <= IMAGE_SLOT; slot++)
        dup3(STDIN_FILENO, slot, O_CLOEXEC);
}

static int arrange(const struct spawn *spawn)
{
    if ((spawn->enter && spawn->enter(spawn->context) < 0) ||
        dup3(spawn->image_fd, IMAGE_SLOT, O_CLOEXEC) < 0)
        return -1;
    for (int fd = 0; fd < SPAWN_FDS; fd++)
        if (dup3(spawn->fds[fd], FIRST_SLOT + fd, O_CLOEXEC) < 0)
            return -1;
    if (close_range(IMAGE_SLOT + 1, ~0U, CLOSE_RANGE_UNSHARE) < 0)
        return -1;
    for (int fd = 0; fd < SPAWN_FDS; fd++)
        if (dup2(FIRST_SLOT + fd, fd) < 0)
            return -1;
    return 0;
}

/* It never returns, so ASan's marks on the stack would outlast it. */
__attribute__((no_sanitize_address, noreturn)) static void become(struct attempt *attempt)
{
    char *const argv[] = { (char *)attempt->spawn->name, NULL }, *const environment[] = { NULL };

    if (arrange(attempt->spawn) == 0)
        syscall(SYS_execveat, IMAGE_SLOT, "", argv, environment, AT_EMPTY_PATH);
    attempt->problem = errno;
    for (;;)
        syscall(SYS_exit_group, EXIT_FAILURE);
}

/* The C library has no clone3(), and a child on our stack must not return from syscall(). It steps
 * past the red zone and calls on from there. Returns the pid or -errno. */
static long clone_and_become(const struct clone_args *args, struct attempt *attempt)
{
    long result = SYS_clone3;

    __asm__ volatile("syscall\n"
                     "test %%rax, %%rax\n"
                     "jnz 1f\n"
                     "sub $128, %%rsp\n"
                     "and $-16, %%rsp\n"
                     "mov %%rdx, %%rdi\n"
                     "call *%%rbx\n"
                     "1:"
                     : "+a"(result)
                     : "D"(args), "S"(sizeof(*args)), "d"(attempt), "b"(become)
                     : "rcx", "r11", "cc", "memory");
    return result;
}

int spawn_start(const struct spawn *spawn, int *out_pidfd)
{
    SCOPED(scope_close) int pidfd = -1;
    struct attempt attempt = { .spawn = spawn };
    const struct clone_args args = {
        .flags = spawn->namespaces | CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_CLEAR_SIGHAND |
                 CLONE_PIDFD | (spawn->cgroup_fd >= 0 ? CLONE_INTO_CGROUP : 0),
        .pidfd = (uintptr_t)&pidfd,
        .exit_signal = SIGCHLD,
        .cgroup = spawn->cgroup_fd >= 0 ? (uint64_t)spawn->cgroup_fd : 0,
    };
    const long pid = clone_and_become(&args, &attempt);

    spawn_reserve(); /* or a pipe that we were lent would stay open */
    if (pid < 0) {
        pidfd = -1; /* the kernel may have written one that it then took back */
        return (int)pid;
    }
    if (attempt.problem)
        return -attempt.problem;
    *out_pidfd = MOVE(pidfd, -1);
    return (int)pid;
}
