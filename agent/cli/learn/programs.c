/* agent/cli/learn/programs.c: the code that ran with no event of its own, and programs' names. */
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "agent/cli/learn/learner.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/resolve.h"

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-"

enum { FIRST_LINE = 256, MAX_SEARCHES = 200 };

static const char *const library_names[] = { "*.so", "*.so.[0-9]*", "*.node" };

static bool is_script_of(int root_fd, const char *path, const char *interpreter)
{
    SCOPED(scope_close)
    const int fd = resolve_is_program(root_fd, path)
                       ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC)
                       : -1;
    char line[FIRST_LINE + 1] = "";

    if (fd < 0 || read(fd, line, FIRST_LINE) < 0 || !text_starts_with(line, "#!"))
        return false;

    char *name = line + strlen("#!") + strspn(line + strlen("#!"), " \t");

    name[strcspn(name, " \t\n")] = '\0';
    return strcmp(name, interpreter) == 0;
}

static bool add_script(struct learner *learner, const char *path, const char *interpreter)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const char *real = resolve_path(&scratch, learner->site.root_fd, path, true).path;

    if (!is_script_of(learner->site.root_fd, real, interpreter))
        return false;

    struct need *need = needs_add(learner->needs, NEED_EXEC, real, "");

    if (need && !need->argv0)
        need->argv0 = arena_strdup(learner->arena, basename(path));
    return true;
}

/* No event says where the process stood, but its interpreter went on to read the script. */
static void find_among_reads(struct learner *learner, const struct need *script)
{
    const char *name = basename(script->target);

    for (size_t i = 0; i < learner->needs->count; i++) {
        const struct need *need = learner->needs->items[i];

        if (need->kind == NEED_READ && strcmp(basename(need->target), name) == 0)
            add_script(learner, need->target, script->name);
    }
}

static bool looks_like_library(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(library_names); i++)
        if (fnmatch(library_names[i], basename(path), 0) == 0)
            return true;
    return false;
}

void programs_infer(struct learner *learner)
{
    struct needs *needs = learner->needs;

    for (size_t i = 0, searches = 0; i < needs->count; i++) {
        SCOPED(arena_release) struct arena scratch = { 0 };
        const struct need *need = needs->items[i];

        /* Loading code has an event only where it is denied. */
        if (need->kind == NEED_READ && looks_like_library(need->target))
            needs_add(needs, NEED_MAP, need->target, "");
        if (need->kind == NEED_SCRIPT &&
            !add_script(learner, path_join(&scratch, learner->site.directory, need->target),
                        need->name) &&
            need->target[0] != '/' && searches++ < MAX_SEARCHES)
            find_among_reads(learner, need);
    }
}

/* What the workspace puts on the PATH is for the sandbox to change. */
static bool leads_to(const struct learner *learner, const char *name, const char *real)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const int root_fd = learner->site.root_fd;

    if (!name || !name[0] || name[0] == '.' || name[strspn(name, NAME_BYTES)])
        return false;

    const char *found = resolve_command(&scratch, root_fd, &learner->compiled.environment,
                                        learner->site.directory, name);

    return found && !path_is_within(found, learner->site.workspace) &&
           strcmp(resolve_path(&scratch, root_fd, found, true).path, real) == 0;
}

const char *programs_name(const struct learner *learner, const struct need *need)
{
    if (learner_has_changed(learner, need->target))
        return NULL;
    if (leads_to(learner, need->argv0, need->target))
        return need->argv0;
    return leads_to(learner, basename(need->target), need->target) ? basename(need->target) : NULL;
}

void programs_name_command(struct learner *learner)
{
    if (!policy_lists_nothing(&learner->policy))
        return;
    for (size_t i = 0; i < learner->needs->count; i++) {
        SCOPED(arena_release) struct arena scratch = { 0 };
        const struct need *need = learner->needs->items[i];

        if (need->kind != NEED_EXEC || !learner_judge(&scratch, learner, need).allowed)
            continue;
        learnt_add(learner->arena, &learner->learnt, LEARNT_PROGRAMS,
                   programs_name(learner, need) ?: learner_rule(learner, need->target), NULL);
        return;
    }
}
