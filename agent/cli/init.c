/* agent/cli/init.c: `picket init`. */
#include <string.h>

#include "agent/cli/caller.h"
#include "agent/cli/commands.h"
#include "agent/cli/options.h"
#include "agent/cli/policy_file.h"
#include "agent/cli/print.h"
#include "agent/cli/project.h"
#include "agent/cli/starter.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "sandbox/layout.h"

#define USUAL_NAME "picket.yaml"
#define PLAIN_IN_A_SHELL "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_./-+@"

/* The policy would hand over the shell's own files, and landlock could not keep its secrets. */
static int check_is_project(const struct caller *caller, struct error *err)
{
    SCOPED(scope_free) char *home = caller->home ? realpath(caller->home, NULL) : NULL;

    if (strcmp(caller->workspace, "/") != 0 && !(home && path_is_within(home, caller->workspace)))
        return 0;
    return error_set(err, EPERM,
                     "%s takes in your whole home, which is too much to be the workspace; change "
                     "to a project's directory, or name one with --workspace",
                     caller->workspace);
}

static const char *for_shell(struct arena *arena, const char *word)
{
    char *quoted = arena_alloc(arena, (strlen(word) + 1) * sizeof("'\\''")), *end = quoted;

    if (word[strspn(word, PLAIN_IN_A_SHELL)] == '\0')
        return word;
    *end++ = '\'';
    for (; *word; word++)
        end = *word == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
    *end = '\'';
    return quoted;
}

/* Only root can start a supervisor where none is listening. */
static bool needs_sudo(struct arena *arena, const struct caller *caller)
{
    struct layout layout;
    struct error err;

    return (geteuid() != 0 || caller->account) && layout_find(arena, &layout, &err) == 0 &&
           access(layout.socket, F_OK) < 0;
}

static const char *first_command(const struct project *project)
{
    for (size_t i = 0; i < project->preset_count; i++)
        if (project->presets[i].command)
            return project->presets[i].command;
    return "sh";
}

static void print_next_step(struct arena *arena, const struct caller *caller, const char *written,
                            const struct project *project)
{
    const char *path = path_join(arena, caller->directory, written), *change = "";

    print_line(stdout, "Wrote %s. Read it, then try:", written);
    if (strcmp(caller->workspace, caller->directory) != 0) {
        change = arena_printf(arena, "cd %s && ", for_shell(arena, caller->workspace));
        written = strcmp(path_parent(arena, path), caller->workspace) == 0 ? basename(path) : path;
    }
    print_line(stdout, "  %s%spicket run -p %s -- %s", change,
               needs_sudo(arena, caller) ? "sudo " : "", for_shell(arena, written),
               first_command(project));
}

static const char *output_name(struct arena *arena, const struct options *options,
                               const struct caller *caller)
{
    if (options->output)
        return options->output;
    return options->workspace ? path_join(arena, caller->workspace, USUAL_NAME) : USUAL_NAME;
}

int command_init(struct arena *arena, const struct options *options)
{
    SCOPED(page_file_close) struct page_file file = { .dir_fd = -1 };
    struct caller caller;
    struct project project;
    struct error err;

    if (caller_find(arena, options, &caller, &err) < 0 || check_is_project(&caller, &err) < 0 ||
        policy_file_open(arena, output_name(arena, options, &caller), options->force, &file, &err) <
            0 ||
        project_survey(arena, caller.workspace, &project, &err) < 0)
        return print_failure(STATUS_NO, err.text);

    const struct starter starter = starter_write(arena, &project, caller.workspace);

    if (policy_file_write(&file, starter.text, &err) < 0)
        return print_failure(STATUS_NO, err.text);
    for (size_t i = 0; i < starter.warnings.count; i++)
        print_line(stderr, PRINT_PREFIX "warning: %s", starter.warnings.items[i]);
    if (file.dir_fd >= 0)
        print_next_step(arena, &caller, file.given, &project);
    return 0;
}
