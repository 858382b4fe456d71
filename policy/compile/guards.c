/* policy/compile/guards.c: the rules that take rights away, the policy's own and the built-in
 * ones. */
#include <string.h>

#include "base/arena.h"
#include "base/path.h"
#include "base/scope.h"
#include "policy/compile/draft.h"

static const char *precautions[] = {
    ".git/hooks",
    ".git/config",
    ".git/config.worktree",
    ".husky",
    ".pre-commit-config.yaml",
    ".envrc",
    ".vscode/tasks.json",
    ".vscode/settings.json",
    ".vscode/launch.json",
    ".idea/workspace.xml",
    ".idea/runConfigurations",
    ".zed/tasks.json",
    ".zed/settings.json",
    ".devcontainer/devcontainer.json",
    ".mcp.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/hooks",
    ".cursor/hooks.json",
    ".cursor/mcp.json",
    ".codex/config.toml",
    ".gemini/settings.json",
};

struct policy_words policy_precautions(void)
{
    return (struct policy_words){ precautions, COUNT_OF(precautions) };
}

static void add_blocked(struct draft *draft, const struct policy_path *rule)
{
    const uint32_t label = draft_label(draft, &rule->origin, "filesystem.blocked", rule->written);
    const uint32_t entry = rule->except.count > 0 ? label : 0;
    const struct draft_paths paths = draft_look_up(draft, rule->pattern);

    for (size_t i = 0; i < paths.count; i++)
        draft_add_restriction(draft, RULE_BLOCKED, &paths.items[i], label, entry);
    for (size_t i = 0; i < rule->except.count; i++) {
        const struct draft_paths spared = draft_look_up(draft, rule->except.items[i].pattern);

        /* An exception opens things up, so it trusts links no more than a grant does. */
        for (const struct draft_path *path = spared.items; path < spared.items + spared.count;
             path++)
            if (!grants_planted_link(draft, &path->found))
                draft_add_beneath(draft, RULE_EXCEPT, path->found.path, path->rest, label, entry);
    }
}

/* What a private directory hides needs no rule, and would get in the way of the sandbox's own. */
static void guard(struct draft *draft, enum rule_kind kind, const char *path, uint32_t label)
{
    const struct resolution found = resolve_path(draft->arena, draft->site->root_fd, path, true);

    if (!policy_is_private(draft->out, found.path) && !path_is_within(found.path, "/proc"))
        draft_add_literal(draft, kind, found.path, label);
    draft_lock_links(draft, &found, label);
}

/* A grant beneath a private directory would show part of it, so that case needs the rule too. */
static void guard_picket_dir(struct draft *draft, const char *path, uint32_t label)
{
    const char *real = resolve_path(draft->arena, draft->site->root_fd, path, true).path;

    guard(draft, RULE_BLOCKED, path, label);
    for (size_t i = 0; i < draft->out->windows.count; i++)
        if (path_is_within(draft->out->windows.items[i], real))
            draft_add_literal(draft, RULE_BLOCKED, draft->out->windows.items[i], label);
}

static void add_precaution(struct draft *draft, const char *name, uint32_t label)
{
    const char *path = path_join(draft->arena, draft->site->workspace, name);
    const struct resolution found = resolve_path(draft->arena, draft->site->root_fd, path, true);

    if (!found.problem || draft->site->assumes_present)
        guard(draft, RULE_NO_WRITE, path, label);
}

static void add_precautions(struct draft *draft)
{
    const uint32_t label = draft_builtin_label(draft, "precaution");
    struct stat st;

    for (size_t i = 0; i < COUNT_OF(precautions); i++)
        add_precaution(draft, precautions[i], label);
    /* In a linked work tree it is a file that says where the hooks are. */
    if (resolve_stat(draft->site->root_fd, path_join(draft->arena, draft->site->workspace, ".git"),
                     &st) == 0 &&
        S_ISREG(st.st_mode))
        add_precaution(draft, ".git", label);
}

struct policy_words policy_source_paths(struct arena *arena, const struct policy *policy)
{
    struct policy_words paths = { 0 };

    for (size_t i = 0; i < policy->source_count; i++)
        ARENA_APPEND(arena, paths.items, paths.count, policy->sources[i].path);
    return paths;
}

void guards_add_blocked(struct draft *draft)
{
    for (size_t i = 0; i < draft->policy->blocked.count; i++)
        add_blocked(draft, &draft->policy->blocked.items[i]);
}

void guards_add(struct draft *draft)
{
    const struct policy *policy = draft->policy;
    const struct compile_site *site = draft->site;
    const uint32_t state = draft_builtin_label(draft, "picket-state");
    const uint32_t source = draft_builtin_label(draft, "policy-file");

    guards_add_blocked(draft);
    for (size_t i = 0; i < site->picket_dirs.count; i++)
        guard_picket_dir(draft, site->picket_dirs.items[i], state);
    for (size_t i = 0; i < site->policy_files.count; i++)
        guard(draft, RULE_LOCKED, site->policy_files.items[i], source);
    for (size_t i = 0; i < site->events_files.count; i++)
        guard(draft, RULE_LOCKED, site->events_files.items[i],
              draft_builtin_label(draft, "events-file"));
    if (policy->has_base)
        add_precautions(draft);
}
