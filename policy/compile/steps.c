/* policy/compile/steps.c: a policy, looked up in a root and turned into a table. */
#include "policy/compile.h"

#include <errno.h>

#include "base/arena.h"
#include "base/error.h"
#include "policy/automaton.h"
#include "policy/compile/draft.h"
#include "policy/environment.h"

static const struct rule *culprit_as_written(const struct rule *culprit,
                                             const struct rule_layer *coarse,
                                             const struct rule_layer *written)
{
    for (size_t i = 0; i < coarse->count; i++)
        if (culprit == &coarse->rules[i])
            return &written->rules[i];
    return culprit;
}

int draft_build(struct draft *draft, struct error *err)
{
    struct compiled_policy *out = draft->out;
    const struct rule *culprit = NULL;
    struct rule_layer *layers = NULL;
    size_t count = 0;

    ARENA_APPEND(draft->arena, layers, count, out->layer);
    if (out->layer.is_audited)
        ARENA_APPEND(draft->arena, layers, count, firm_layer(draft));
    for (size_t i = 0; draft->host_layers && i < draft->policy->host_count; i++)
        ARENA_APPEND(draft->arena, layers, count, draft->host_layers[i]);

    struct automaton automaton;
    /* A draft with no policy is a table on the side, whose labels no one sees. */
    int result = draft->policy && coarse_is_called_for(&out->layer)
                     ? -E2BIG
                     : automaton_build(draft->arena, layers, count, &automaton, &culprit, err);

    if (result == -E2BIG && draft->policy) {
        layers[0] = coarse_layer(draft);
        result = automaton_build(draft->arena, layers, count, &automaton, &culprit, err);
        culprit = culprit_as_written(culprit, &layers[0], &out->layer);
        coarse_note(draft);
    }
    if (result < 0) {
        if (!culprit)
            return error_result(err);

        const struct compile_label *label = &out->labels[culprit->label];

        error_prefix(err, "%s", label->written ?: culprit->pattern);
        return policy_origin_blame(&label->origin, err);
    }
    out->table = automaton.table;
    out->effects = automaton.effects;
    return 0;
}

int policy_compile(struct arena *arena, const struct policy *policy,
                   const struct compile_site *site, struct compiled_policy *out, struct error *err)
{
    struct compiled_policy compiled = { .environment =
                                            environment_filter(arena, policy, &site->environment) };
    struct draft draft = { .arena = arena, .policy = policy, .site = site, .out = &compiled };

    for (size_t i = 0; i < policy->note_count; i++)
        ARENA_APPEND(arena, compiled.notes, compiled.note_count, policy->notes[i]);
    draft_builtin_label(&draft, NULL); /* number 0 */
    compiled.layer.is_audited = site->spares;
    grants_collect(&draft);
    programs_add(&draft);
    if (sockets_add(&draft, err) < 0)
        return error_result(err);
    grants_settle(&draft);
    if (private_add(&draft, err) < 0 || (site->live && live_add(&draft, err) < 0))
        return error_result(err);
    guards_add(&draft);
    addresses_add(&draft);
    if (hosts_add(&draft, err) < 0 || draft_build(&draft, err) < 0 || watch_add(&draft, err) < 0)
        return error_result(err);
    notes_add(&draft);
    *out = compiled;
    return 0;
}

int policy_rebind(struct arena *arena, const struct policy *policy, const struct compile_site *site,
                  struct compiled_policy *out, struct error *err)
{
    struct draft draft = {
        .arena = arena, .policy = policy, .site = site, .out = out, .writable = site->live->table
    };

    out->private_dirs = site->live->private_dirs;
    out->windows = site->live->windows;
    return hosts_add(&draft, err) ?: draft_build(&draft, err);
}
