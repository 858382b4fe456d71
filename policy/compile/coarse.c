/* policy/compile/coarse.c: a smaller table with the same verdicts, which does not say which grant
 * decided. The states of every ** glob repeat beneath each grant that has a label of its own. */
#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/compile/draft.h"

#define ANYWHERE "/**/"

/* A state takes five cells or more. */
enum { HOPELESS_STATES = TABLE_MAX_CELLS / 5 };

static const char *const keys[] = {
    [RULE_READ_ONLY] = "filesystem.read_only",
    [RULE_READ_WRITE] = "filesystem.read_write",
    [RULE_EXEC_ALLOW] = "exec.allow",
    [RULE_LIBRARY] = "exec.libraries",
};

static bool is_own_grant(const struct rule *rule)
{
    return rule->kind < COUNT_OF(keys) && keys[rule->kind] && !rule->from_base;
}

/* Beneath each grant, a state for each letter of the names that are looked for anywhere. Each entry
 * with such an exception can be unmatched, blocked or excepted. */
bool coarse_is_called_for(const struct rule_layer *layer)
{
    double grants = 0, letters = 0, standings = 1;
    uint32_t label = 0, entry = 0;

    for (const struct rule *rule = layer->rules; rule < layer->rules + layer->count; rule++) {
        if (is_own_grant(rule) && MOVE(label, rule->label) != rule->label)
            grants++;
        if (!text_starts_with(rule->pattern, ANYWHERE))
            continue;
        letters += (double)strcspn(rule->pattern + strlen(ANYWHERE), "/");
        if (rule->kind == RULE_EXCEPT && MOVE(entry, rule->entry) != rule->entry)
            standings *= 3;
    }
    return grants > 1 && grants * letters * standings > HOPELESS_STATES;
}

static struct policy_origin whole_policy(const struct policy *policy)
{
    return (struct policy_origin){ .file = policy->source_count ? policy->sources[0].name
                                                                : policy->name };
}

struct rule_layer coarse_layer(struct draft *draft)
{
    const struct policy_origin origin = whole_policy(draft->policy);
    struct rule_layer layer = draft->out->layer;
    uint32_t shared[COUNT_OF(keys)] = { 0 };

    layer.rules = arena_copy(draft->arena, layer.rules, layer.count * sizeof(*layer.rules));
    for (struct rule *rule = layer.rules; rule < layer.rules + layer.count; rule++) {
        if (!is_own_grant(rule))
            continue;
        if (!shared[rule->kind])
            shared[rule->kind] =
                draft_label(draft, &origin, keys[rule->kind], "one of its entries");
        rule->label = shared[rule->kind];
    }
    return layer;
}

void coarse_note(struct draft *draft)
{
    const struct policy_note note = {
        whole_policy(draft->policy),
        .text = "with this many ** globs and exceptions, events and explanations name a grant's "
                "key and not its line; the verdicts are the same"
    };

    ARENA_APPEND(draft->arena, draft->out->notes, draft->out->note_count, note);
}
