/* policy/environment.c: which variables come into a sandbox. */
#include "policy/environment.h"

#include <fnmatch.h>
#include <string.h>

#include "base/arena.h"
#include "base/scope.h"

static const char *const usual[] = { "PATH", "HOME",      "USER", "LOGNAME", "SHELL",
                                     "TERM", "COLORTERM", "LANG", "LC_*",    "TZ" };

/* The first, as with getenv(); or the count. */
static size_t find(const struct policy_words *environment, const char *name)
{
    const size_t length = strlen(name);
    size_t i = 0;

    while (i < environment->count && (strncmp(environment->items[i], name, length) != 0 ||
                                      environment->items[i][length] != '='))
        i++;
    return i;
}

const char *environment_get(const struct policy_words *environment, const char *name)
{
    const size_t i = find(environment, name);

    return i < environment->count ? environment->items[i] + strlen(name) + 1 : NULL;
}

void environment_put(struct arena *arena, struct policy_words *environment, const char *name,
                     const char *value)
{
    const char *variable = arena_printf(arena, "%s=%s", name, value);
    const size_t i = find(environment, name);

    if (i < environment->count)
        environment->items[i] = variable;
    else
        ARENA_APPEND(arena, environment->items, environment->count, variable);
}

void environment_copy_places(struct arena *arena, struct policy_words *to,
                             const struct policy_words *from)
{
    static const char *const names[] = { "HOME", "PATH" };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = environment_get(from, names[i]);

        if (value)
            environment_put(arena, to, names[i], value);
    }
}

void environment_remove(struct policy_words *environment, const char *name)
{
    const size_t i = find(environment, name);

    if (i == environment->count)
        return;
    environment->count--;
    memmove(&environment->items[i], &environment->items[i + 1],
            (environment->count - i) * sizeof(*environment->items));
}

static bool matches_any(const char *const *patterns, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static bool lists(const struct policy_words *patterns, const char *name)
{
    return matches_any(patterns->items, patterns->count, name);
}

static bool host_denies(const struct policy *host, const char *name)
{
    return host->mode != POLICY_MODE_AUDIT && lists(&host->env_deny, name);
}

const struct policy *environment_withholder(const struct policy *policy, const char *name)
{
    for (size_t i = 0; i < policy->host_count; i++) {
        const struct policy *host = policy->hosts[i].policy;

        if (host_denies(host, name) ||
            (policy_is_enforced(&policy->hosts[i]) && host->env_pass.count > 0 &&
             !lists(&host->env_pass, name) && !matches_any(usual, COUNT_OF(usual), name)))
            return host;
    }
    return NULL;
}

static bool any_host_denies(const struct policy *policy, const char *name)
{
    for (size_t i = 0; i < policy->host_count; i++)
        if (host_denies(policy->hosts[i].policy, name))
            return true;
    return false;
}

bool environment_denies(const struct policy *policy, const char *name)
{
    return lists(&policy->env_deny, name) || any_host_denies(policy, name);
}

bool environment_passes(const struct policy *policy, const char *name)
{
    return lists(&policy->env_pass, name) && !environment_withholder(policy, name);
}

struct policy_words environment_usual(void)
{
    return (struct policy_words){ (const char **)usual, COUNT_OF(usual) };
}

static const char *name_of(struct arena *arena, const char *variable)
{
    return arena_strndup(arena, variable, strcspn(variable, "="));
}

static bool comes_in(const struct policy *policy, const char *name)
{
    return (matches_any(usual, COUNT_OF(usual), name) || environment_passes(policy, name)) &&
           !environment_denies(policy, name) && !environment_get(&policy->env_set, name);
}

static void impose(struct arena *arena, const struct policy *policy,
                   const struct policy_words *variables, struct policy_words *kept)
{
    for (size_t i = 0; i < variables->count; i++) {
        const char *name = name_of(arena, variables->items[i]);

        if (!any_host_denies(policy, name))
            environment_put(arena, kept, name, variables->items[i] + strlen(name) + 1);
    }
}

struct policy_words environment_filter(struct arena *arena, const struct policy *policy,
                                       const struct policy_words *caller)
{
    struct policy_words kept = { 0 };

    for (size_t i = 0; i < caller->count; i++) {
        const char *name = name_of(arena, caller->items[i]);

        if (name[0] != '\0' && comes_in(policy, name) && find(caller, name) == i)
            ARENA_APPEND(arena, kept.items, kept.count, arena_strdup(arena, caller->items[i]));
    }
    for (size_t i = 0; i < policy->env_set.count; i++) {
        const char *variable = policy->env_set.items[i];

        if (!environment_denies(policy, name_of(arena, variable)))
            ARENA_APPEND(arena, kept.items, kept.count, arena_strdup(arena, variable));
    }
    for (size_t i = 0; i < policy->host_count; i++)
        if (policy_is_enforced(&policy->hosts[i]))
            impose(arena, policy, &policy->hosts[i].policy->env_set, &kept);
    return kept;
}
