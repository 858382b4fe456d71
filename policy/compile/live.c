/* policy/compile/live.c: fit a policy to a sandbox that is running already. */
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "policy/compile/draft.h"
#include "policy/origin.h"

static bool has_word(const struct policy_words *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++)
        if (strcmp(words->items[i], word) == 0)
            return true;
    return false;
}

static int check_private(const struct policy_words *some, const struct policy_words *all,
                         const char *change, struct error *err)
{
    for (size_t i = 0; i < some->count; i++)
        if (!has_word(all, some->items[i]) && !private_is_name_service(some->items[i]))
            return error_set(err, ENOTSUP,
                             "%s would %s private, and a live sandbox's mounts cannot change; undo "
                             "that, or start a new sandbox",
                             some->items[i], change);
    return 0;
}

/* A host's tree that shows through a private directory goes on showing. With no rule for it, it
 * would inherit that directory's right to write. */
static void keep_windows(struct draft *draft)
{
    struct compiled_policy *out = draft->out;
    const struct policy_words wanted = out->windows;
    const uint32_t label = draft_builtin_label(draft, NULL);

    out->windows = draft->site->live->windows;
    out->private_dirs = draft->site->live->private_dirs;
    for (size_t i = 0; i < out->windows.count; i++)
        if (!has_word(&wanted, out->windows.items[i]))
            draft_add_literal(draft, RULE_NO_ACCESS, out->windows.items[i], label);
    for (size_t i = 0; i < draft->grant_count; i++) {
        const char *path = draft->grants[i].path.found.path;

        if (has_word(&wanted, path) && policy_is_private(out, path))
            draft_note(draft, draft->grants[i].label, true,
                       "lies in a private directory, where a reload cannot bring the host's files "
                       "in; start a new sandbox for that");
    }
}

static bool was_writable(const struct draft *draft, const char *path)
{
    const struct table_verdict verdict = table_judge(&draft->site->live->table, path);

    return table_allows(&verdict, TABLE_WRITE) && !policy_is_private(draft->out, path);
}

/* The sandbox may have made it a moment ago, for the new policy to follow. */
static int check_links(const struct draft *draft, const struct resolution *found,
                       const struct policy_origin *origin, const char *written, struct error *err)
{
    for (size_t i = 0; written && i < found->link_count; i++)
        if (was_writable(draft, found->links[i].path))
            return origin_fail(origin, err,
                               "%s goes through the symlink %s, which the sandbox could have made; "
                               "if it is yours, name %s instead",
                               written, found->links[i].path, found->path);
    return 0;
}

static int check_exceptions(struct draft *draft, const struct policy_paths *exceptions,
                            struct error *err)
{
    for (const struct policy_path *rule = exceptions->items;
         rule < exceptions->items + exceptions->count; rule++) {
        const struct draft_paths paths = draft_look_up(draft, rule->pattern);

        for (size_t i = 0; i < paths.count; i++)
            if (!grants_planted_link(draft, &paths.items[i].found) &&
                check_links(draft, &paths.items[i].found, &rule->origin, rule->written, err) < 0)
                return error_result(err);
    }
    return 0;
}

static void warn_of_sources(struct draft *draft)
{
    struct compiled_policy *out = draft->out;

    for (size_t i = 0; i < draft->site->policy_files.count; i++) {
        const char *path = draft->site->policy_files.items[i];

        if (was_writable(draft, resolve_path(draft->arena, draft->site->root_fd, path, true).path))
            ARENA_APPEND(draft->arena, out->notes, out->note_count,
                         (struct policy_note){ { .file = path },
                                               "the sandbox could write to this file before the "
                                               "reload; keep policies where it cannot",
                                               true });
    }
}

int live_add(struct draft *draft, struct error *err)
{
    const struct policy_words *dirs = &draft->site->live->private_dirs;
    const struct policy_paths *blocked = &draft->policy->blocked;

    if (check_private(dirs, &draft->out->private_dirs, "stop being", err) < 0 ||
        check_private(&draft->out->private_dirs, dirs, "become", err) < 0)
        return error_result(err);
    keep_windows(draft);
    for (const struct draft_grant *grant = draft->grants;
         grant < draft->grants + draft->grant_count; grant++) {
        const struct compile_label *label = &draft->out->labels[grant->label];

        if (!grant->is_dropped &&
            check_links(draft, &grant->path.found, &label->origin, label->written, err) < 0)
            return error_result(err);
    }
    for (size_t i = 0; i < blocked->count; i++)
        if (check_exceptions(draft, &blocked->items[i].except, err) < 0)
            return error_result(err);
    warn_of_sources(draft);
    return 0;
}
