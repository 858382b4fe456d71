/* policy/compile/grants.c: the rules that give access, and which of their links to trust. */
#include <string.h>

#include "base/arena.h"
#include "base/path.h"
#include "base/scope.h"
#include "policy/automaton.h"
#include "policy/compile/draft.h"
#include "policy/pattern.h"

enum { MAX_GRANTS_SEARCHED = 256 };

void grants_propose(struct draft *draft, enum rule_kind kind, const char *pattern, uint32_t label)
{
    const struct draft_paths paths = draft_look_up(draft, pattern);

    for (size_t i = 0; i < paths.count; i++)
        ARENA_APPEND(draft->arena, draft->grants, draft->grant_count,
                     (struct draft_grant){ .kind = kind, .label = label, .path = paths.items[i] });
}

static void propose_all(struct draft *draft, enum rule_kind kind, const struct policy_paths *paths,
                        const char *key)
{
    /* Every ** glob's states repeat beneath each label, so the base's grants share one. */
    const uint32_t shared = draft_builtin_label(draft, NULL);

    for (const struct policy_path *path = paths->items; path < paths->items + paths->count;
         path++) {
        const bool shares = path->origin.from_base && !draft->site->labels_base;

        grants_propose(draft, kind, path->pattern,
                       shares ? shared : draft_label(draft, &path->origin, key, path->written));
    }
}

void grants_collect(struct draft *draft)
{
    propose_all(draft, RULE_READ_WRITE, &draft->policy->read_write, "filesystem.read_write");
    propose_all(draft, RULE_READ_ONLY, &draft->policy->read_only, "filesystem.read_only");
}

/* Errs towards writable: every link of a read_write rule is followed, and a read_only rule that
 * goes through any link, which might be planted to shield another, does not count. */
static bool build_writable(struct draft *draft)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct compiled_policy scratch = { 0 };
    struct draft side = { .arena = &arena, .out = &scratch };

    draft_builtin_label(&side, NULL); /* number 0 */

    /* No one asks this table which rule decided. */
    const uint32_t label = draft_builtin_label(&side, NULL);

    for (size_t i = 0; i < draft->grant_count; i++) {
        const struct draft_grant *grant = &draft->grants[i];

        if (grant->kind == RULE_READ_WRITE ||
            (grant->kind == RULE_READ_ONLY && grant->path.found.link_count == 0))
            draft_add_beneath(&side, grant->kind, grant->path.found.path, grant->path.rest, label,
                              0);
    }
    return automaton_sketch(draft->arena, &scratch.layer, &draft->writable);
}

/* Spares a small policy the table. A large one would spend longer here, for each of its rules. */
static bool may_be_writable(const struct draft *draft, const char *path)
{
    for (size_t i = 0; i < draft->grant_count && draft->grants[i].kind == RULE_READ_WRITE; i++)
        if (i == MAX_GRANTS_SEARCHED || path_is_within(path, draft->grants[i].path.found.path))
            return true;
    return false;
}

bool grants_is_writable(struct draft *draft, const char *path)
{
    /* Stands for a table that is too large, so that it is tried only once. */
    static const uint32_t no_table[1];

    if (!draft->writable.cells && !may_be_writable(draft, path))
        return false;
    if (!draft->writable.cells && !build_writable(draft))
        draft->writable.cells = no_table;
    if (draft->writable.cells == no_table)
        return true;

    const struct table_verdict verdict = table_judge(&draft->writable, path);

    /* A rule that covers just this name may not have held when the link was made. */
    const struct table_verdict parent =
        table_judge(&draft->writable, path_parent(draft->arena, path));

    return table_allows(&verdict, TABLE_WRITE) || table_allows(&parent, TABLE_WRITE);
}

static bool is_roots_alone(const struct draft *draft, const char *link)
{
    struct stat own, above;

    return resolve_stat(draft->site->root_fd, link, &own) == 0 && own.st_uid == 0 &&
           resolve_stat(draft->site->root_fd, path_parent(draft->arena, link), &above) == 0 &&
           above.st_uid == 0 && !(above.st_mode & (S_IWGRP | S_IWOTH));
}

const struct compile_link *grants_planted_link(struct draft *draft, const struct resolution *found)
{
    for (size_t i = 0; i < found->link_count; i++)
        if (draft->bound ? !is_roots_alone(draft, found->links[i].path)
                         : grants_is_writable(draft, found->links[i].path))
            return &found->links[i];
    return NULL;
}

static void settle(struct draft *draft, struct draft_grant *grant)
{
    const struct draft_path *path = &grant->path;
    const struct compile_link *planted = grants_planted_link(draft, &path->found);
    struct compiled_policy *out = draft->out;

    if (planted) {
        grant->is_dropped = true;
        if (draft->bound)
            draft_note(draft, grant->label, true,
                       "grants nothing, because users other than root can change the symlink %s",
                       planted->path);
        else
            draft_note(
                draft, grant->label, true,
                "grants nothing, because the symlink %s lies where a sandbox can write; if it "
                "is yours, name %s instead",
                planted->path, path->found.path);
        /* It gives no reading, but what it was meant to protect stays protected. */
        if (grant->kind == RULE_READ_ONLY && !out->labels[grant->label].origin.from_base)
            draft_add_restriction(draft, RULE_NO_WRITE, path, grant->label, 0);
        return;
    }
    draft_add_beneath(draft, grant->kind, path->found.path, path->rest, grant->label, 0);
    /* The grant covers its own name, so the sandbox could leave a link there for the next run. */
    if (grant->kind == RULE_READ_WRITE && !path->rest[0] &&
        !out->labels[grant->label].origin.from_base &&
        !grants_is_writable(draft, path_parent(draft->arena, path->found.path)))
        draft_add_rule(draft, RULE_NO_SYMLINK, pattern_escape(draft->arena, path->found.path),
                       grant->label);
    for (size_t i = 0; i < path->found.link_count; i++)
        ARENA_APPEND(draft->arena, out->links, out->link_count, path->found.links[i]);
}

void grants_settle(struct draft *draft)
{
    for (size_t i = 0; i < draft->grant_count; i++)
        settle(draft, &draft->grants[i]);
}
