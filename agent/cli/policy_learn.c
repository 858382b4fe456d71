/* agent/cli/policy_learn.c: `picket policy learn`: get the events, and write their policy. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/cli/commands.h"
#include "agent/cli/learn/learn.h"
#include "agent/cli/learn/learner.h"
#include "agent/cli/learn/recording.h"
#include "agent/cli/options.h"
#include "agent/cli/policy_file.h"
#include "agent/cli/print.h"
#include "agent/cli/run.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"

#define NO_CONTAINERS                                                                              \
    "this version learns no policy for a container; start from preset:container, and see what "    \
    "it lacks with --mode audit"

static int check_options(const struct options *options, struct error *err)
{
    if (!options->from == (options->operands.count == 0))
        return error_set(err, EINVAL,
                         "give either a command, as in `picket policy learn -- make`, or --from "
                         "FILE");
    if (options->from && (options->events || options->name || options->timeout_ms))
        return error_set(err, EINVAL,
                         "--from runs nothing, so leave out --events, --name and --timeout");
    if (options->image || options->provider == POLICY_PROVIDER_DOCKER)
        return error_set(err, ENOTSUP, NO_CONTAINERS);
    return 0;
}

static bool is_output(const struct page_file *output, const char *path)
{
    struct stat left, right;

    return output->exists && fstatat(output->dir_fd, output->name, &left, 0) == 0 &&
           stat(path, &right) == 0 && left.st_dev == right.st_dev && left.st_ino == right.st_ino;
}

static int check_inputs(const struct options *options, const struct study *study,
                        const struct page_file *output, struct error *err)
{
    const struct policy *start = &study->policy;
    struct stat status;

    if (!study->caller.home || study->caller.home[0] != '/')
        return error_set(err, EINVAL,
                         "set HOME to an absolute path, so that its secrets are known");
    if (policy_needs_docker(start) || start->is_for_containers)
        return error_set(err, ENOTSUP, NO_CONTAINERS);
    if (options->from && is_output(output, options->from))
        return error_set(err, EINVAL, "-o names the file of events; name another");
    for (size_t i = 0; i < start->source_count; i++) {
        const char *path = start->sources[i].path;

        if (is_output(output, path))
            return error_set(err, EINVAL, "the new policy extends %s; give -o another name",
                             output->given);
        if (text_starts_with(path, "/dev/") || text_starts_with(path, "/proc/") ||
            stat(path, &status) < 0 || !S_ISREG(status.st_mode))
            return error_set(err, EINVAL, "the new policy extends that of -p; save it in a file");
    }
    return options->from || options->workspace ? 0 : caller_check_workspace(&study->caller, err);
}

/* In `extends`, only a dollar sign needs a backslash. */
static const char *as_extended(struct arena *arena, const char *path)
{
    char *entry = arena_alloc(arena, strlen(path) * 2 + 1), *end = entry;

    for (; *path; *end++ = *path++)
        if (*path == '$')
            *end++ = '\\';
    return entry;
}

/* So that the two files can move together. */
static void name_start_nearby(struct arena *arena, const struct study *study,
                              const struct page_file *output, struct learnt *learnt)
{
    const char *path = study->policy.sources[0].path;
    const char *directory =
        path_parent(arena, path_join(arena, study->caller.directory, output->given));

    if (directory[1] && path_is_within(path, directory))
        learnt->lists[LEARNT_EXTENDS].items[0].text =
            as_extended(arena, arena_printf(arena, ".%s", path + strlen(directory)));
}

static int watch_command(struct arena *arena, const struct options *options,
                         const struct study *study, const struct policy *seed, struct needs *needs)
{
    struct options audited = *options;

    audited.policy = seed->sources[0].path;
    audited.mode = POLICY_MODE_AUDIT;
    audited.quiet = true;
    needs->is_live = true;
    return run_command(arena, &audited, &study->caller, seed, needs);
}

/* If stdout is for the policy, the command's own output goes to stderr. */
static int watch(struct arena *arena, const struct options *options, const struct study *study,
                 const struct policy *seed, bool keeps_stdout, struct needs *needs)
{
    if (!keeps_stdout)
        return watch_command(arena, options, study, seed, needs);

    SCOPED(scope_close) const int kept_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);

    if (kept_fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return print_failure(STATUS_PICKET_FAILED, "cannot set stdout aside for the policy");

    const int status = watch_command(arena, options, study, seed, needs);

    dup2(kept_fd, STDOUT_FILENO);
    return status;
}

/* Whoever keeps the policy in a file may not look at it at once. */
static void repeat_warnings(const struct learnt *learnt)
{
    for (size_t i = 0; i < learnt->heading.count; i++)
        if (text_starts_with(learnt->heading.items[i], LEARNER_WARNING))
            print_line(stderr, PRINT_PREFIX "%s", learnt->heading.items[i]);
    for (const struct learnt_list *list = learnt->lists; list < learnt->lists + LEARNT_KEYS; list++)
        for (size_t i = 0; i < list->count; i++)
            if (text_starts_with(list->items[i].comment ?: "", LEARNER_WARNING))
                print_line(stderr, PRINT_PREFIX LEARNER_WARNING "granted %s: %s",
                           list->items[i].text, list->items[i].comment + strlen(LEARNER_WARNING));
}

static int learn(struct arena *arena, const struct options *options, const struct study *study,
                 const struct page_file *output)
{
    const struct policy *start = &study->policy;
    const char *start_name =
        start->source_count > 0 ? as_extended(arena, start->sources[0].path) : options->policy;
    SCOPED(needs_release)
    struct needs needs = { .workspace = options->workspace ? study->caller.workspace : NULL };
    const bool is_to_file = output->dir_fd >= 0;
    struct policy seed;
    struct learnt learnt;
    struct error err;

    if (learn_seed(arena, study, start_name, &seed, &err) < 0 ||
        (options->from && recording_read(options->from, &needs, &err) < 0))
        return print_failure(STATUS_PICKET_FAILED, err.text);
    if (needs.has_container)
        return print_failure(STATUS_PICKET_FAILED,
                             "these are a container's events; " NO_CONTAINERS);

    const int status = options->from ? 0 : watch(arena, options, study, &seed, !is_to_file, &needs);

    if (!options->from && !needs.knows_programs)
        return print_failure(status ?: STATUS_PICKET_FAILED,
                             "the command was not seen to run, so no policy is written");
    if (learn_policy(arena, study, start_name, &needs, &learnt, &err) < 0)
        return print_failure(STATUS_PICKET_FAILED, err.text);
    if (is_to_file && start->source_count > 0)
        name_start_nearby(arena, study, output, &learnt);
    if (policy_file_write(output, learnt_text(arena, &learnt), &err) < 0) {
        fputs(learnt_text(arena, &learnt), stderr);
        return print_failure(STATUS_PICKET_FAILED, err.text);
    }
    if (is_to_file || !isatty(STDOUT_FILENO))
        repeat_warnings(&learnt);
    if (is_to_file)
        print_line(stderr, PRINT_PREFIX "wrote %s; review it, then use it with picket run -p",
                   output->given);
    return status;
}

int command_policy_learn(struct arena *arena, const struct options *options)
{
    SCOPED(study_close) struct study study = STUDY_CLOSED;
    SCOPED(page_file_close) struct page_file output = { .dir_fd = -1 };
    struct error err;

    if (check_options(options, &err) < 0 || study_open(arena, options, &study, &err) < 0 ||
        policy_file_open(arena, options->output ?: "-", options->force, &output, &err) < 0)
        return print_failure(STATUS_PICKET_FAILED, err.text);
    if (caller_load_policy(arena, &study.caller, options, options->policy, &study.policy, &err) < 0)
        return print_policy_failure(STATUS_PICKET_FAILED, err.text);
    if (check_inputs(options, &study, &output, &err) < 0)
        return print_failure(STATUS_PICKET_FAILED, err.text);
    return learn(arena, options, &study, &output);
}
