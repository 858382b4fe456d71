/* policy/diff/variables.c: the environment variables that a change lets in or sets. */
#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "policy/diff/wordlist.h"
#include "policy/environment.h"

static const char *name_of(struct arena *arena, const char *variable)
{
    return arena_strndup(arena, variable, strcspn(variable, "="));
}

static void add_all(struct arena *arena, struct wordlist *list, struct policy_words names,
                    const char *key, bool denies)
{
    for (size_t i = 0; i < names.count; i++) {
        const char *name = name_of(arena, names.items[i]);

        wordlist_add(arena, list, name, denies,
                     (struct compile_label){ .reason = key, .written = name });
    }
}

/* The names whose values come from the caller. */
static struct wordlist passed_by(struct arena *arena, const struct policy *policy)
{
    const char *never[] = { "*=*", "PICKET_SANDBOX", "PICKET_DENIALS" };
    struct wordlist list = { 0 };

    add_all(arena, &list, policy->env_pass, "environment.pass", false);
    add_all(arena, &list, environment_usual(), "a usual variable", false);
    add_all(arena, &list, policy->env_deny, "environment.deny", true);
    add_all(arena, &list, policy->env_set, "environment.set", true);
    for (size_t i = 0; i < COUNT_OF(never); i++)
        wordlist_add(arena, &list, never[i], true, (struct compile_label){ 0 });
    return list;
}

static const char *value_set_by(const struct policy *policy, const char *name)
{
    return environment_denies(policy, name) ? NULL : environment_get(&policy->env_set, name);
}

/* A value is never shown: ${env:NAME} may have put a secret in it. */
static void compare_values(struct comparison *comparison)
{
    const struct policy *from = comparison->from->policy, *to = comparison->to->policy;

    for (size_t i = 0; i < to->env_set.count; i++) {
        const char *name = name_of(comparison->arena, to->env_set.items[i]);
        const char *was = value_set_by(from, name), *is = value_set_by(to, name);
        const struct diff_change change = { DIFF_ENVIRONMENT, "set", .example = name };

        if (is && !was)
            comparison_add_values(comparison, change, "not set by the policy", "set");
        else if (is && strcmp(was, is) != 0 && !comparison->is_reversed)
            comparison_add_values(comparison, change, "set", "set to another value");
    }
}

int variables_compare(struct comparison *comparison, struct error *err)
{
    const struct wordlist from = passed_by(comparison->arena, comparison->from->policy);
    const struct wordlist to = passed_by(comparison->arena, comparison->to->policy);

    compare_values(comparison);
    return wordlist_compare(comparison, &from, &to,
                            (struct diff_change){ .area = DIFF_ENVIRONMENT, .what = "pass" }, err);
}
