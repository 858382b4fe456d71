/* agent/init/command.c: start the command as the caller's shell would have. */
#include <fcntl.h>
#include <limits.h>
#include <paths.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "agent/init/init.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"
#include "protocol/init.h"
#include "sandbox/landlock.h"

struct failure {
    Exited__How how;
    char text[PIPE_BUF - sizeof(Exited__How)];
};

void command_prepare(const Launch *launch)
{
    setpriority(PRIO_PROCESS, 0, launch->nice);
    for (size_t i = 0; i < launch->n_limits; i++) {
        const ResourceLimit *wanted = launch->limits[i];
        struct rlimit limit;

        if (getrlimit(wanted->resource, &limit) == 0 && limit.rlim_max < wanted->hard)
            setrlimit(wanted->resource, &(struct rlimit){ limit.rlim_cur, wanted->hard });
    }
}

/* A limit that the supervisor could not raise stays as low as its own. */
static void take_limits(const Launch *launch)
{
    for (size_t i = 0; i < launch->n_limits; i++) {
        const ResourceLimit *wanted = launch->limits[i];
        struct rlimit limit;

        if (getrlimit(wanted->resource, &limit) < 0)
            continue;
        limit.rlim_max = wanted->hard < limit.rlim_max ? wanted->hard : limit.rlim_max;
        limit.rlim_cur = wanted->soft < limit.rlim_max ? wanted->soft : limit.rlim_max;
        setrlimit(wanted->resource, &limit);
    }
}

static void take_signals(const Launch *launch)
{
    sigset_t blocked;

    sigemptyset(&blocked);
    for (int number = 1; number < NSIG; number++) {
        signal(number, launch->ignored_signals >> (number - 1) & 1 ? SIG_IGN : SIG_DFL);
        if (launch->blocked_signals >> (number - 1) & 1)
            sigaddset(&blocked, number);
    }
    sigprocmask(SIG_SETMASK, &blocked, NULL);
}

/* Stops at the first program, as a shell does. execvp() would go on past one that the policy
 * denies, and run some other version without a word. */
static const char *find(struct arena *arena, const char *name)
{
    char *rest = arena_strdup(arena, getenv("PATH") ?: _PATH_DEFPATH);
    const char *unusable = NULL;
    struct stat st;

    if (strchr(name, '/'))
        return name;
    for (const char *directory; name[0] && (directory = strsep(&rest, ":"));) {
        const char *path = path_join(arena, directory[0] ? directory : ".", name);
        const bool is_there = stat(path, &st) == 0;

        if (!is_there && error_is_shortage(errno))
            return path;
        if (!is_there || !S_ISREG(st.st_mode))
            continue;
        if (st.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH))
            return path;
        unusable = unusable ?: path;
    }
    return unusable;
}

static char **with_null(struct arena *arena, char **words, size_t count)
{
    char **copy = arena_alloc(arena, (count + 1) * sizeof(*copy));

    for (size_t i = 0; i < count; i++)
        copy[i] = words[i];
    return copy;
}

/* Returns only on failure. */
static Exited__How become_command(struct init *init, bool foreground, struct error *err)
{
    char **argv = with_null(&init->arena, init->plan->argv, init->plan->n_argv);

    if (setpgid(0, 0) < 0 ||
        (foreground && init->terminal_fd >= 0 && tcsetpgrp(init->terminal_fd, getpid()) < 0) ||
        close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) < 0 ||
        (init->plan->landlock && landlock_enter(init->ruleset_fd) < 0) || !argv[0]) {
        error_describe(err, errno, "cannot prepare the command's process: %m");
        return EXITED__HOW__FAILED;
    }
    environ = with_null(&init->arena, init->plan->environment, init->plan->n_environment);

    const char *path = find(&init->arena, argv[0]);

    if (!path) {
        error_describe(err, ENOENT, "%s: command not found", argv[0]);
        return EXITED__HOW__NOT_FOUND;
    }
    umask(init->launch->umask);
    take_limits(init->launch);
    take_signals(init->launch);
    execvp(path, argv);
    error_describe(err, errno, "%s: %m", path);
    return err->code == ENOENT || err->code == ENOTDIR ? EXITED__HOW__NOT_FOUND
                                                       : EXITED__HOW__NOT_EXECUTABLE;
}

int command_start(struct init *init, bool foreground, struct error *err)
{
    int failure_pipe[2];
    sigset_t held;

    /* SIGTTOU would stop whoever hands the terminal over from the background. */
    sigemptyset(&held);
    sigaddset(&held, SIGCHLD);
    sigaddset(&held, SIGTTOU);
    if (sigprocmask(SIG_SETMASK, &held, NULL) < 0 ||
        pipe2(failure_pipe, O_CLOEXEC | O_NONBLOCK) < 0 || (init->command = fork()) < 0)
        return error_set(err, errno, "cannot start the command: %m");
    if (init->command == 0) {
        struct failure failure = { .how = become_command(init, foreground, err) };

        memcpy(failure.text, err->text, strnlen(err->text, sizeof(failure.text) - 1));
        file_write_fd(failure_pipe[1], &failure, sizeof(failure));
        _exit(INIT_STATUS_FAILED);
    }
    /* Both set it, so that it is set whichever runs first. */
    setpgid(init->command, 0);
    init->failure_fd = failure_pipe[0];
    close(failure_pipe[1]);
    /* A pipe's other end must see its end of file when the command closes it. */
    close_range(STDIN_FILENO, STDERR_FILENO, 0);
    return 0;
}

bool command_never_ran(struct init *init, Exited *out)
{
    struct failure failure;

    if (read(init->failure_fd, &failure, sizeof(failure)) != sizeof(failure))
        return false;
    out->how = failure.how;
    out->text = arena_strndup(&init->arena, failure.text, sizeof(failure.text));
    out->status = failure.how == EXITED__HOW__NOT_FOUND        ? INIT_STATUS_NOT_FOUND
                  : failure.how == EXITED__HOW__NOT_EXECUTABLE ? INIT_STATUS_NOT_EXECUTABLE
                                                               : INIT_STATUS_FAILED;
    return true;
}
