/* policy/compile/watch.c: the table of the paths that `audit` names. It decides no verdict. */
#include "base/error.h"
#include "policy/compile/draft.h"

static void add_all(struct draft *draft, struct draft *side, enum rule_kind kind,
                    const struct policy_paths *entries, const char *key)
{
    for (const struct policy_path *entry = entries->items; entry < entries->items + entries->count;
         entry++) {
        if (entry->is_bare)
            continue;

        const struct draft_paths paths = draft_look_up(draft, entry->pattern);
        const uint32_t label = draft_label(side, &entry->origin, key, entry->written);

        for (size_t i = 0; i < paths.count; i++)
            draft_add_beneath(side, kind, paths.items[i].found.path, paths.items[i].rest, label, 0);
    }
}

int watch_add(struct draft *draft, struct error *err)
{
    struct compiled_policy scratch = { 0 };
    struct draft side = { .arena = draft->arena, .out = &scratch };

    draft_builtin_label(&side, NULL);
    add_all(draft, &side, RULE_READ_ONLY, &draft->policy->audit_paths, "audit.paths");
    add_all(draft, &side, RULE_NET_ALLOW, &draft->policy->audit_quiet, "audit.quiet");
    if (scratch.layer.count == 0)
        return 0;
    if (draft_build(&side, err) < 0)
        return error_result(err);
    draft->out->watch_table = scratch.table;
    return 0;
}
