/* policy/compile/private.c: a sandbox's own directories, and the host's trees that show through
 * them. */
#include <errno.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "policy/automaton.h"
#include "policy/compile/draft.h"
#include "policy/environment.h"
#include "policy/scan.h"
#include "policy/words.h"

/* The C library asks these unbidden. They would look names up around the rules, and refusing them
 * would fill honest work with denials. */
static const char *const name_service_dirs[] = { "/run/nscd", "/run/systemd/resolve",
                                                 "/run/systemd/userdb" };

bool private_is_name_service(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(name_service_dirs); i++)
        if (path_is_within(path, name_service_dirs[i]))
            return true;
    return false;
}

/* The deepest of the trees that holds the path, or "". */
static const char *deepest(const struct policy_words *trees, const char *path)
{
    const char *found = "";

    for (size_t i = 0; i < trees->count; i++)
        if (strlen(trees->items[i]) > strlen(found) && path_is_within(path, trees->items[i]))
            found = trees->items[i];
    return found;
}

bool policy_is_private(const struct compiled_policy *compiled, const char *path)
{
    const size_t private_length = strlen(deepest(&compiled->private_dirs, path));

    return private_length > 0 && private_length > strlen(deepest(&compiled->windows, path));
}

static bool is_granted_itself(const struct draft *draft, const char *path)
{
    for (const struct draft_grant *grant = draft->grants;
         grant < draft->grants + draft->grant_count; grant++)
        if (!grant->is_dropped && grant->kind <= RULE_READ_WRITE && !grant->path.rest[0] &&
            strcmp(grant->path.found.path, path) == 0)
            return true;
    return false;
}

static void add_private_dir(struct draft *draft, const char *path, uint32_t label)
{
    struct policy_words *dirs = &draft->out->private_dirs;

    if (strcmp(deepest(dirs, path), path) != 0)
        ARENA_APPEND(draft->arena, dirs->items, dirs->count, path);
    draft_add_literal(draft, RULE_READ_WRITE, path, label);
}

/* Nothing can be put in its place, so it is closed. But a container's /tmp is its own already. */
static void stand_in(struct draft *draft, const struct policy_path *rule,
                     const struct resolution *found, uint32_t label)
{
    if (!rule->origin.from_base) {
        draft_add_literal(draft, RULE_NO_ACCESS, found->path, label);
        draft_note(draft, label, true,
                   "`private` cannot be attached, so it neither empties nor grants %s; grant it if "
                   "it may be used as it is",
                   found->path);
    } else if (draft->site->kind == COMPILE_SITE_CONTAINER) {
        draft_add_literal(draft, RULE_READ_WRITE, found->path, label);
    }
}

static int add_private(struct draft *draft, const struct policy_path *rule,
                       const struct resolution *found, struct error *err)
{
    const uint32_t label = draft_label(draft, &rule->origin, "filesystem.private", rule->written);
    const struct compile_link *planted = grants_planted_link(draft, found);
    struct stat st;

    if (rule->origin.from_base &&
        (found->problem || planted || is_granted_itself(draft, found->path)))
        return 0;
    if (draft->site->kind != COMPILE_SITE_BUILT) {
        stand_in(draft, rule, found, label);
        return 0;
    }
    if (planted)
        error_describe(err, EINVAL,
                       "%s goes through the symlink %s, which lies where a sandbox can write; if "
                       "it is yours, name %s instead",
                       rule->written, planted->path, found->path);
    else if (resolve_stat(draft->site->root_fd, found->path, &st) < 0
                 ? !draft->site->assumes_present
                 : !S_ISDIR(st.st_mode))
        error_describe(err, ENOTDIR,
                       "%s is not a directory that exists, and `private` only replaces one; create "
                       "it, or remove the rule",
                       found->path);
    else if (!found->path[1] || path_is_within(found->path, "/proc"))
        error_describe(err, EINVAL,
                       "%s cannot be private; name a directory such as /var/tmp or \"~\"",
                       found->path);
    else {
        if (is_granted_itself(draft, found->path))
            draft_note(draft, label, true,
                       "is granted too, but stays private: the host's directory is not reached");
        add_private_dir(draft, found->path, label);
        return 0;
    }
    return policy_origin_blame(&rule->origin, err);
}

/* Without NO_ACCESS, the host's files would inherit the private directory's right to write. */
static void add_window(struct draft *draft, const char *path, uint32_t label)
{
    struct compiled_policy *out = draft->out;
    struct stat st;

    if (!policy_is_private(out, path) || strcmp(deepest(&out->private_dirs, path), path) == 0 ||
        (resolve_stat(draft->site->root_fd, path, &st) < 0 && !draft->site->assumes_present))
        return;
    ARENA_APPEND(draft->arena, out->windows.items, out->windows.count, path);
    draft_add_literal(draft, RULE_NO_ACCESS, path, label);
}

/* A glob right in a private directory has no directory of its own to show, only its matches. */
static struct policy_words find_matches(struct draft *draft, const struct draft_grant *grant)
{
    struct compiled_policy scratch = { .labels = draft->out->labels };
    struct draft side = { .arena = draft->arena, .out = &scratch };
    struct automaton automaton;
    struct scan scan = { .arena = draft->arena,
                         .root_fd = draft->site->root_fd,
                         .table = &automaton.table };
    const struct rule *culprit;
    struct error err;

    draft_add_beneath(&side, RULE_READ_ONLY, grant->path.found.path, grant->path.rest, grant->label,
                      0);
    if (automaton_build(draft->arena, &scratch.layer, 1, &automaton, &culprit, &err) == 0)
        scan_tree(&scan, grant->path.found.path, scan_depth(grant->path.rest));
    draft_note(draft, grant->label, false,
               "%s is private, so only the matches that exist at the start show through it",
               grant->path.found.path);
    return scan.finds;
}

static void add_windows(struct draft *draft, size_t base_private_count)
{
    const struct policy_words base_dirs = { draft->out->private_dirs.items, base_private_count };
    const char *home = environment_get(&draft->site->environment, "HOME");
    const uint32_t label = draft_builtin_label(draft, NULL);
    struct policy_words wanted = { 0 };

    /* The workspace and the home stay where they are, so that a try at them is an event. */
    ARENA_APPEND(draft->arena, wanted.items, wanted.count, draft->site->workspace);
    if (home && home[0] == '/') {
        home = resolve_path(draft->arena, draft->site->root_fd, home, true).path;
        if (strcmp(deepest(&base_dirs, home), deepest(&draft->out->private_dirs, home)) == 0)
            ARENA_APPEND(draft->arena, wanted.items, wanted.count, home);
    }
    for (const struct draft_grant *grant = draft->grants;
         grant < draft->grants + draft->grant_count; grant++) {
        const char *prefix = grant->path.found.path;
        const char *private_dir = deepest(&draft->out->private_dirs, prefix);
        struct policy_words shown = { &prefix, 1 };

        if (grant->is_dropped || !private_dir[0])
            continue;
        if (grant->path.rest[0] && strcmp(private_dir, prefix) == 0)
            shown = find_matches(draft, grant);
        for (size_t i = 0; i < shown.count; i++)
            ARENA_APPEND(draft->arena, wanted.items, wanted.count, shown.items[i]);
    }
    words_sort(&wanted, path_compare);
    for (size_t i = 0; i < wanted.count; i++)
        add_window(draft, wanted.items[i], label);
}

static void add_name_service_dirs(struct draft *draft)
{
    const uint32_t label = draft_builtin_label(draft, "name-service");

    for (size_t i = 0; i < COUNT_OF(name_service_dirs); i++) {
        const struct resolution found =
            resolve_path(draft->arena, draft->site->root_fd, name_service_dirs[i], true);

        if (!found.problem && !policy_is_private(draft->out, found.path) &&
            !is_granted_itself(draft, found.path))
            add_private_dir(draft, found.path, label);
    }
}

static int add_private_rules(struct draft *draft, bool from_base, struct error *err)
{
    const struct policy_paths *rules = &draft->policy->private;

    for (const struct policy_path *rule = rules->items; rule < rules->items + rules->count;
         rule++) {
        if (rule->origin.from_base != from_base)
            continue;

        const struct draft_paths paths = draft_look_up(draft, rule->pattern);

        for (size_t i = 0; i < paths.count; i++)
            if (add_private(draft, rule, &paths.items[i].found, err) < 0)
                return error_result(err);
    }
    return 0;
}

int private_add(struct draft *draft, struct error *err)
{
    if (add_private_rules(draft, true, err) < 0)
        return error_result(err);

    const size_t base_count = draft->out->private_dirs.count;

    if (add_private_rules(draft, false, err) < 0)
        return error_result(err);
    if (draft->site->kind != COMPILE_SITE_BUILT)
        return 0;
    add_private_dir(draft, draft->site->inside_dir,
                    draft_builtin_label(draft, "sandbox-directory"));
    add_name_service_dirs(draft);
    add_windows(draft, base_count);
    return 0;
}
