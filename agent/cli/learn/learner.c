/* agent/cli/learn/learner.c: ask the policy so far what it allows. */
#include "agent/cli/learn/learner.h"

#include <string.h>

#include "agent/cli/options.h"
#include "agent/cli/quote.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "policy/resolve.h"

#define TEXT_PATH LAYOUT_INSIDE "/learning.yaml"

static const enum table_right rights[] = {
    [NEED_READ] = TABLE_READ, [NEED_WRITE] = TABLE_WRITE, [NEED_ENTRY] = TABLE_WRITE,
    [NEED_EXEC] = TABLE_EXEC, [NEED_MAP] = TABLE_MAP,     [NEED_SOCKET] = TABLE_NET,
};

/* The reasons of denials that only say that nothing grants it. */
static const char *const open_reasons[] = { "exec.allow", "exec.libraries", "system-library",
                                            "filesystem.read_write", "filesystem.private" };

int learner_load(struct arena *arena, const struct caller *caller, const struct policy *start,
                 const char *text, struct policy *out, struct error *err)
{
    struct caller with_text = *caller;
    struct policy files = { 0 };

    ARENA_APPEND(arena, files.sources, files.source_count,
                 (struct policy_source){ TEXT_PATH, TEXT_PATH, text, strlen(text) });
    for (size_t i = 0; i < start->source_count; i++)
        ARENA_APPEND(arena, files.sources, files.source_count, start->sources[i]);
    with_text.sources = &files;
    return caller_load_policy(arena, &with_text, &(struct options){ 0 }, TEXT_PATH, out, err);
}

int learner_compile(struct learner *learner, struct error *err)
{
    struct arena *arena = learner->arena;

    if (learner_load(arena, &learner->caller, learner->start, learnt_text(arena, &learner->learnt),
                     &learner->policy, err) < 0)
        return error_result(err);
    return policy_compile(arena, &learner->policy, &learner->site, &learner->compiled, err);
}

bool learner_has_changed(const struct learner *learner, const char *path)
{
    return needs_has(learner->needs, NEED_ENTRY, path);
}

bool learner_exists(const struct learner *learner, const char *path)
{
    struct stat status;

    return resolve_stat(learner->site.root_fd, path, &status) == 0;
}

/* A recording may have seen the host's file where this policy has an empty directory. */
static bool is_hidden(struct arena *scratch, const struct learner *learner, const struct need *need)
{
    const char *path = need->target;

    if (!policy_is_private(&learner->compiled, path) || !learner_exists(learner, path) ||
        places_is_shared(scratch, &learner->places, path))
        return false;
    for (; policy_is_private(&learner->compiled, path); path = path_parent(scratch, path))
        if (learner_has_changed(learner, path))
            return need->was_unlisted && need->kind <= NEED_ENTRY;
    return strcmp(path, path_parent(scratch, need->target)) != 0;
}

static struct explanation judge_path(struct arena *scratch, const struct learner *learner,
                                     const struct need *need)
{
    const struct compiled_policy *compiled = &learner->compiled;
    const struct table_verdict verdict =
        table_judge(&compiled->table, resolve_key(scratch, need->target));
    const bool is_allowed = table_allows(&verdict, rights[need->kind]);

    if (is_allowed && need->kind != NEED_SOCKET && is_hidden(scratch, learner, need))
        return (struct explanation){ false, need->target, &compiled->labels[0] };
    return (struct explanation){ is_allowed, need->target,
                                 explain_label(compiled, &verdict, rights[need->kind]) };
}

static struct explanation judge_network(struct arena *scratch, const struct learner *learner,
                                        enum explain_op op, const char *target)
{
    struct explanation answer = { 0 };
    struct error err;

    policy_explain(scratch, &learner->compiled, &learner->site, op, target, &answer, &err);
    return answer;
}

struct explanation learner_judge(struct arena *scratch, const struct learner *learner,
                                 const struct need *need)
{
    const char *port = strrchr(need->target, ':');

    if (need->is_moot || need->kind == NEED_SCRIPT)
        return (struct explanation){ .allowed = true };
    if (need->kind == NEED_READ && !need->was_unlisted &&
        places_is_supplied(scratch, &learner->places, need->target))
        return (struct explanation){ .allowed = true };
    if (need->kind <= NEED_SOCKET)
        return judge_path(scratch, learner, need);
    if (need->kind == NEED_LOOKUP) {
        const struct name_verdict verdict =
            names_judge(scratch, &learner->compiled.names, need->target);

        return (struct explanation){ verdict.is_allowed, need->target,
                                     &learner->compiled.labels[verdict.label] };
    }
    if (need->kind == NEED_OTHER || !port)
        return (struct explanation){ 0 };
    if (need->kind == NEED_LISTEN)
        return judge_network(scratch, learner, EXPLAIN_LISTEN, port + 1);

    const struct explanation by_address =
        judge_network(scratch, learner, EXPLAIN_CONNECT, need->target);

    if (!need->name[0] || by_address.allowed || !by_address.label || by_address.label->reason)
        return by_address;
    return judge_network(scratch, learner, EXPLAIN_CONNECT,
                         arena_printf(scratch, "%s%s", need->name, port));
}

bool learner_is_open(const struct learner *learner, const struct need *need)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const struct explanation answer = learner_judge(&scratch, learner, need);
    const struct compile_label *label = answer.label;

    if (answer.allowed || !label || need->objection)
        return false;
    if (need->kind <= NEED_SOCKET && places_secret_at(&scratch, &learner->places, need->target))
        return false;
    for (size_t i = 0; label->reason && i < COUNT_OF(open_reasons); i++)
        if (strcmp(label->reason, open_reasons[i]) == 0)
            return true;
    return !label->reason || (strcmp(label->reason, "filesystem.read_only") == 0 &&
                              policy_origin_is_preset(&label->origin));
}

const char *learner_rule(const struct learner *learner, const char *path)
{
    return quote_rule(learner->arena, learner->places.home, learner->places.workspace, path);
}
