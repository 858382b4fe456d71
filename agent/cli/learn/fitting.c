/* agent/cli/learn/fitting.c: choose the presets that fit what a command did. */
#include <string.h>

#include "agent/cli/learn/learner.h"
#include "agent/cli/options.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "policy/pattern.h"
#include "policy/resolve.h"

enum { MAX_TOOLS = 6 };

/* A preset lists helpers such as sh too, whose use says nothing of it. */
static const struct tool_row {
    const char *preset, *tools[MAX_TOOLS];
} rows[] = {
    { "preset:git", { "git" } },
    { "preset:c", { "cc", "c++", "gcc", "g++", "clang", "clang++" } },
    { "preset:node", { "node" } },
    { "preset:python", { "python3", "python" } },
    { "preset:rust", { "cargo", "rustc" } },
    { "preset:go", { "go" } },
    { "preset:claude-code", { "claude" } },
    { "preset:codex", { "codex" } },
    { "preset:copilot", { "copilot" } },
    { "preset:gemini", { "gemini" } },
};

static bool has_run(struct arena *scratch, const struct learner *learner, const char *tool)
{
    const int root_fd = learner->site.root_fd;
    const char *found = resolve_command(scratch, root_fd, &learner->compiled.environment,
                                        learner->site.directory, tool);

    return found &&
           needs_has(learner->needs, NEED_EXEC, resolve_path(scratch, root_fd, found, true).path);
}

/* Running a Python script is no reason to open PyPI. */
static bool has_use_for_hosts(const struct learner *learner, const struct policy *preset)
{
    for (size_t i = 0; i < preset->net_allow.count; i++) {
        const struct policy_net *entry = &preset->net_allow.items[i];
        const struct name_rule rule = { .name = entry->name, .is_wildcard = entry->is_wildcard };

        for (size_t j = 0; entry->kind == POLICY_NET_NAME && j < learner->needs->count; j++) {
            const struct need *need = learner->needs->items[j];

            if ((need->kind == NEED_LOOKUP && names_match(&rule, need->target)) ||
                (need->kind == NEED_CONNECT && names_match(&rule, need->name)))
                return true;
        }
    }
    return preset->net_allow.count == 0;
}

static bool has_changed_beneath(const struct learner *learner, const char *tree)
{
    for (size_t i = 0; i < learner->needs->count; i++) {
        const struct need *need = learner->needs->items[i];

        if ((need->kind == NEED_ENTRY || need->kind == NEED_WRITE) &&
            path_is_within(need->target, tree) &&
            !path_is_within(need->target, learner->site.workspace))
            return true;
    }
    return false;
}

/* A place that the command wrote to, and that the preset points its tool away from or to. */
static const char *used_home(struct arena *scratch, const struct learner *learner,
                             const struct policy *preset, const char *home)
{
    for (size_t i = 0; i < preset->env_set.count; i++) {
        const char *value = strchr(preset->env_set.items[i], '=') + 1;

        if (!path_is_within(value, LAYOUT_INSIDE_HOME))
            continue;

        const char *place = arena_printf(scratch, "%s%s", home, value + strlen(LAYOUT_INSIDE_HOME));

        if (has_changed_beneath(learner, place))
            return place;
    }
    return NULL;
}

static bool is_extended(const struct learner *learner, const char *preset)
{
    const struct policy_paths *programs = &learner->start->exec_allow;

    for (size_t i = 0; i < programs->count; i++)
        if (strcmp(programs->items[i].origin.file, preset) == 0)
            return true;
    return false;
}

static void consider(struct learner *learner, const struct tool_row *row)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    struct arena *arena = learner->arena;
    struct policy_words *heading = &learner->learnt.heading;
    struct policy preset;
    struct error err;
    bool is_used = false;

    for (size_t i = 0; i < MAX_TOOLS && row->tools[i]; i++)
        is_used = is_used || has_run(&scratch, learner, row->tools[i]);
    if (!is_used || is_extended(learner, row->preset) ||
        caller_load_policy(&scratch, &learner->caller, &(struct options){ 0 }, row->preset, &preset,
                           &err) < 0)
        return;

    const char *replaced = used_home(&scratch, learner, &preset, learner->places.home);

    /* With the preset, the command would no longer do what it was seen to do. */
    if (replaced)
        ARENA_APPEND(arena, heading->items, heading->count,
                     arena_printf(arena, "To keep it out of %s, learn again with -p %s.",
                                  learnt_scalar(arena, learner_rule(learner, replaced)),
                                  row->preset));
    else if (has_use_for_hosts(learner, &preset) ||
             used_home(&scratch, learner, &preset, LAYOUT_INSIDE_HOME))
        learnt_add(arena, &learner->learnt, LEARNT_EXTENDS, row->preset, NULL);
}

void fitting_add_presets(struct learner *learner)
{
    for (const struct tool_row *row = rows; row < rows + COUNT_OF(rows); row++)
        consider(learner, row);
}
