/* agent/cli/learn/learn.c: turn what a command needed into a short policy. */
#include "agent/cli/learn/learn.h"

#include <string.h>

#include "agent/cli/learn/learner.h"
#include "agent/cli/options.h"
#include "agent/cli/quote.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/load/preset.h"
#include "policy/pattern.h"
#include "policy/resolve.h"

/* A later list needs no rule for what an earlier one covers. */
static const enum learnt_key path_lists[] = { LEARNT_READ_WRITE, LEARNT_PROGRAMS, LEARNT_LIBRARIES,
                                              LEARNT_READ_ONLY };

int learn_seed(struct arena *arena, const struct study *study, const char *start_name,
               struct policy *out, struct error *err)
{
    const char *text = arena_printf(arena,
                                    "name: learning\nextends: [%s]\nexec: {allow: []}\n"
                                    "audit: {allowed: [exec, net, dns, write]}\n",
                                    start_name ? quote_yaml(arena, start_name) : "");

    return learner_load(arena, &study->caller, &study->policy, text, out, err);
}

static const char *real_path(const struct learner *learner, const char *path)
{
    return resolve_path(learner->arena, learner->site.root_fd, path, true).path;
}

static int find_places(struct learner *learner, struct error *err)
{
    struct arena *arena = learner->arena;
    struct places *places = &learner->places;
    const struct policy_words search =
        resolve_search_path(arena, &learner->site.environment, learner->site.directory);
    struct policy secrets;

    if (caller_load_policy(arena, &learner->caller, &(struct options){ 0 }, PRESET_SECRETS,
                           &secrets, err) < 0)
        return error_result(err);
    places->home = real_path(learner, learner->caller.home);
    for (size_t i = 0; i < secrets.blocked.count; i++) {
        const struct policy_path *rule = &secrets.blocked.items[i];
        const char **spellings = NULL, *path = NULL, *rest = NULL;
        const unsigned count = pattern_expand(arena, rule->pattern, &spellings);

        for (unsigned j = 0; j < count && !rule->origin.from_base; j++) {
            pattern_split(arena, spellings[j], &path, &rest);
            if (!rest[0])
                ARENA_APPEND(arena, places->secrets.items, places->secrets.count,
                             real_path(learner, path));
        }
    }
    for (size_t i = 0; i < search.count; i++)
        ARENA_APPEND(arena, places->search.items, places->search.count,
                     real_path(learner, search.items[i]));
    if (!places_is_shared(arena, places, learner->site.workspace))
        places->workspace = learner->site.workspace;
    return 0;
}

static bool has_default_workspace(const struct policy *policy)
{
    for (size_t i = 0; i < policy->read_write.count; i++)
        if (policy->read_write.items[i].origin.line == 0)
            return true;
    return false;
}

/* Reads that the run's policy allowed may have no event, and it is where the command stands. */
static void want_workspace(struct learner *learner)
{
    const char *workspace = learner->places.workspace;

    if (workspace && has_default_workspace(learner->start))
        needs_add(learner->needs, learner->start->source_count > 0 ? NEED_WRITE : NEED_READ,
                  workspace, "");
}

static int choose_rules(struct learner *learner, struct error *err)
{
    if (learner_compile(learner, err) < 0)
        return error_result(err);
    want_workspace(learner);
    programs_infer(learner);
    fitting_add_presets(learner);
    for (size_t i = 0; i < COUNT_OF(path_lists); i++) {
        if (learner_compile(learner, err) < 0)
            return error_result(err);
        paths_grant(learner, path_lists[i]);
    }
    destinations_grant(learner);
    if (learner_compile(learner, err) < 0)
        return error_result(err);
    programs_name_command(learner);
    destinations_grant_lookups(learner);
    return learner_compile(learner, err);
}

int learn_policy(struct arena *arena, const struct study *study, const char *start_name,
                 struct needs *needs, struct learnt *out, struct error *err)
{
    struct learner learner = {
        .arena = arena,
        .start = &study->policy,
        .needs = needs,
        .caller = study->caller,
        .site = study->site,
        .learnt.lists_programs = needs->knows_programs || study->policy.has_exec_allow,
        .learnt.overrides_mode = study->policy.mode == POLICY_MODE_AUDIT,
    };

    if (needs->workspace && strcmp(needs->workspace, learner.site.workspace) != 0)
        learner.caller.workspace = learner.site.workspace = learner.site.directory =
            needs->workspace;
    if (start_name)
        learnt_add(arena, &learner.learnt, LEARNT_EXTENDS, start_name, NULL);
    learnt_add(arena, &learner.learnt, LEARNT_EXTENDS, PRESET_SECRETS, NULL);
    if (find_places(&learner, err) < 0 || choose_rules(&learner, err) < 0)
        return error_within(err, "cannot learn a policy");
    remarks_add(&learner);
    *out = learner.learnt;
    return 0;
}
