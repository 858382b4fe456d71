/* agent/cli/target.c: what `attach` and `detach` are aimed at. */
#include "agent/cli/target.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "agent/cli/hook.h"
#include "agent/cli/options.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/scope.h"
#include "sandbox/record.h"

enum { MAX_ANSWER = 1 << 16 };

int target_check(const struct options *options, struct error *err)
{
    const size_t count =
        options->operands.count + (options->unit != NULL) + (options->cgroup != NULL);

    return count == 1 ? 0
                      : error_set(err, EINVAL,
                                  "name one target: a container, --unit NAME or --cgroup PATH");
}

const char *target_title(struct arena *arena, const struct options *options)
{
    return arena_printf(arena, "%s %s", options->unit ? "unit" : options->cgroup ? "cgroup" : "container",
                        options->unit ?: options->cgroup ?: options->operands.items[0]);
}

/* Only systemd knows where it has put a unit. */
static int ask_systemd(struct arena *arena, const char *unit, char **out, struct error *err)
{
    char *const argv[] = { "systemctl",  "show", "--property=ControlGroup", "--value", "--",
                           (char *)unit, NULL };
    posix_spawn_file_actions_t actions;
    int ends[2], status = -1;
    pid_t pid;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_set(err, errno, "cannot make a pipe: %m");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);

    SCOPED(scope_close) const int answer_fd = ends[0];
    const int problem = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);

    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (problem)
        return error_set(err, problem, "cannot run systemctl (%s); use --cgroup PATH",
                         strerror(problem));
    if (file_read_fd(arena, answer_fd, MAX_ANSWER, out, NULL) < 0 || waitpid(pid, &status, 0) < 0)
        return error_set(err, EIO, "systemctl gave no answer; use --cgroup PATH");
    return status == 0
               ? 0
               : error_set(err, EIO, "systemctl says: %.*s", (int)strcspn(*out, "\n"), *out);
}

static int find_unit(struct arena *arena, const char *unit, Target *target, struct error *err)
{
    char *answer = NULL;

    if (strpbrk(unit, "*?["))
        return error_set(err, EINVAL,
                         "a pattern is no unit; name one, or the slice that holds them");
    if (ask_systemd(arena, unit, &answer, err) < 0)
        return error_result(err);
    target->unit = (char *)unit;
    target->cgroup = strsep(&answer, "\n");
    return target->cgroup[0] == '/'
               ? 0
               : error_set(err, ENOENT,
                           "it is not running, or there is no such unit; see systemctl status");
}

int target_find(struct arena *arena, const struct options *options, Target **out, struct error *err)
{
    if (options->operands.count > 0)
        return hook_describe(arena, options->operands.items[0], out, err);
    *out = RECORD_NEW(arena, Target, target);
    if (options->unit)
        return find_unit(arena, options->unit, *out, err);

    /* picketd has another current directory. */
    SCOPED(scope_free)
    char *real = access(arena_printf(arena, "%s/cgroup.controllers", options->cgroup), F_OK) == 0
                     ? realpath(options->cgroup, NULL)
                     : NULL;

    (*out)->cgroup = arena_strdup(arena, real ?: options->cgroup);
    return 0;
}
