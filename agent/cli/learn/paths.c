/* agent/cli/learn/paths.c: the few lasting paths that cover the files that a command used. */
#include <fnmatch.h>
#include <string.h>

#include "agent/cli/learn/learner.h"
#include "agent/cli/quote.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/load/path_entry.h"
#include "policy/resolve.h"
#include "policy/words.h"

#define SCRATCH_DIR "/var/tmp"

/* A directory stands in for this many of its entries; for fewer, once a list is long. */
enum { USUAL_BRANCHES = 3, FEWEST_BRANCHES = 2, LONG_LIST = 8 };

static bool is_code(enum learnt_key key)
{
    return key == LEARNT_PROGRAMS || key == LEARNT_LIBRARIES;
}

static enum learnt_key key_for(const struct learner *learner, const struct need *need)
{
    if (need->kind == NEED_WRITE || need->kind == NEED_ENTRY)
        return LEARNT_READ_WRITE;
    if (need->kind == NEED_READ || !learner->learnt.lists_programs)
        return LEARNT_READ_ONLY;
    return need->kind == NEED_EXEC ? LEARNT_PROGRAMS : LEARNT_LIBRARIES;
}

static bool in_workspace(const struct learner *learner, const char *path)
{
    return learner->places.workspace && path_is_within(path, learner->places.workspace);
}

static bool can_be_spelled(struct arena *scratch, const struct learner *learner, const char *path)
{
    struct expander expander = { .arena = scratch,
                                 .workspace = learner->site.workspace,
                                 .environment = learner->site.environment };
    struct learner brief = *learner;
    struct policy_path parsed;
    struct error err;

    brief.arena = scratch;
    return text_is_utf8(path) && path_entry_parse(&expander, learner_rule(&brief, path),
                                                  PATH_ENTRY_GLOB, &parsed, &err) == 0;
}

/* A rule for a link would grant whatever that leads to. */
static bool has_link(struct arena *scratch, const struct learner *learner, const char *path)
{
    return resolve_path(scratch, learner->site.root_fd, path, true).link_count > 0;
}

static bool is_lasting(struct arena *scratch, const struct learner *learner, const char *path)
{
    return !learner_has_changed(learner, path) && learner_exists(learner, path) &&
           !has_link(scratch, learner, path) && can_be_spelled(scratch, learner, path);
}

/* The sandbox's own directory that holds it. */
static const char *private_root(struct arena *scratch, const struct learner *learner,
                                const char *path)
{
    while (policy_is_private(&learner->compiled, path_parent(scratch, path)))
        path = path_parent(scratch, path);
    return path;
}

/* An entry right in a shared directory has nothing above it to fall back on. */
static const char *settle_for(struct arena *scratch, struct learner *learner, struct need *need,
                              const char *path)
{
    const char *parent = path_parent(scratch, path);
    const bool is_made = learner_has_changed(learner, path);
    const bool is_gone = !learner_exists(learner, path) && !need->was_refused;
    const bool is_temporary = is_made && (is_gone || places_looks_temporary(path));

    if (is_temporary && strcmp(parent, SCRATCH_DIR) == 0)
        learnt_add(learner->arena, &learner->learnt, LEARNT_PRIVATE, SCRATCH_DIR, NULL);
    else if (is_temporary)
        need->objection = "the name is temporary, and its directory is too much to grant";
    else if (has_link(scratch, learner, path))
        need->objection = "it is a symlink now, and a rule would grant where that leads";
    else if (!can_be_spelled(scratch, learner, path))
        need->objection = "no rule can spell it, and its directory is too much to grant";
    else
        return path;
    return NULL;
}

/* The nearest path at or above the need's that the next run will find too; or NULL. */
static const char *anchor(struct arena *scratch, struct learner *learner, struct need *need,
                          enum learnt_key key)
{
    const struct places *places = &learner->places;
    const char *path = need->target;

    if (in_workspace(learner, path) && !is_code(key))
        return places->workspace;
    if (is_code(key) && policy_is_private(&learner->compiled, path) &&
        (learner_has_changed(learner, path) || !learner_exists(learner, path)))
        return private_root(scratch, learner, path);
    if (places_is_shared(scratch, places, path)) {
        need->objection = places_holds_home(scratch, places, path)
                              ? "a rule for it would open a whole home directory"
                              : "a rule for it would open everything beneath it";
        return NULL;
    }
    while (!is_lasting(scratch, learner, path)) {
        const char *parent = path_parent(scratch, path);

        if (places_is_shared(scratch, places, parent))
            return in_workspace(learner, path) ? path : settle_for(scratch, learner, need, path);
        path = parent;
    }
    return path;
}

/* What lies deeper in a cache is named by hashes and versions. */
static const char *whole_cache(struct arena *scratch, const struct learner *learner,
                               const char *path)
{
    const char *caches[] = { path_join(scratch, learner->places.home, ".cache/"), "/var/cache/" };

    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        if (!text_starts_with(path, caches[i]))
            continue;

        const char *end = strchrnul(path + strlen(caches[i]), '/');
        const char *cache = arena_strndup(scratch, path, (size_t)(end - path));

        if (!places_is_shared(scratch, &learner->places, cache) && !in_workspace(learner, path) &&
            !places_holds_secret(scratch, &learner->places, cache))
            return cache;
    }
    return path;
}

static bool may_stand_in(struct arena *scratch, const struct learner *learner, enum learnt_key key,
                         const char *directory)
{
    const struct places *places = &learner->places;

    for (size_t i = 0; key == LEARNT_PROGRAMS && i < places->search.count; i++)
        if (path_is_within(places->search.items[i], directory) && !in_workspace(learner, directory))
            return false;
    return !places_is_shared(scratch, places, directory) &&
           !places_holds_secret(scratch, places, directory);
}

/* How many of `directory`'s entries the sorted paths from `first` on lie in, up to `enough`. */
static size_t count_branches(const struct policy_words *paths, size_t first, const char *directory,
                             size_t enough)
{
    const char *branch = NULL;
    size_t count = 0, length = 0;

    for (size_t i = first;
         count < enough && i < paths->count && path_is_within(paths->items[i], directory); i++) {
        const char *path = paths->items[i];

        if (branch && strncmp(path, branch, length) == 0 && strchr("/", path[length]))
            continue;
        branch = path;
        length = (size_t)(strchrnul(path + strlen(directory) + 1, '/') - path);
        count++;
    }
    return count;
}

/* `paths` are sorted. Each gives way to its highest directory that has enough branches. */
static struct policy_words fold(const struct learner *learner, enum learnt_key key,
                                const struct policy_words *paths, size_t branches)
{
    struct policy_words folded = { 0 };

    for (size_t i = 0; i < paths->count; i++) {
        SCOPED(arena_release) struct arena scratch = { 0 };
        const char *path = paths->items[i], *chosen = path;

        if (folded.count > 0 && path_is_within(path, folded.items[folded.count - 1]))
            continue;
        for (const char *above = path_parent(&scratch, path);
             may_stand_in(&scratch, learner, key, above); above = path_parent(&scratch, above))
            if ((i == 0 || !path_is_within(paths->items[i - 1], above)) &&
                count_branches(paths, i, above, branches) == branches)
                chosen = above;
        ARENA_APPEND(learner->arena, folded.items, folded.count,
                     arena_strdup(learner->arena, chosen));
    }
    return folded;
}

static const char *remark_on(const struct learner *learner, enum learnt_key key, const char *path)
{
    struct arena *arena = learner->arena;

    if (is_code(key) &&
        (policy_is_private(&learner->compiled, path) || strcmp(path, learner->site.workspace) == 0))
        return "it makes code there, so any that it puts there can run";
    if (places_holds_secret(arena, &learner->places, path))
        return LEARNER_WARNING "it holds a known secret; keep that blocked";
    if (key == LEARNT_READ_WRITE && !in_workspace(learner, path) &&
        places_is_obeyed(arena, &learner->places, path))
        return LEARNER_WARNING "the host may run or obey what is written there";
    if (path_is_within(path, "/dev") && !path_is_within(path, "/dev/shm"))
        return LEARNER_WARNING "a device may give access to far more than a file does";
    if (!in_workspace(learner, path) &&
        (!learner_exists(learner, path) || learner_has_changed(learner, path)))
        return "under landlock, it must exist before the run";
    return NULL;
}

static const char *comment_on(const struct learner *learner, enum learnt_key key, const char *path)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const char *remark = remark_on(learner, key, path);
    const char *env_file = is_code(key) ? NULL : places_env_file(&scratch, path);

    if (!env_file)
        return remark;
    return arena_printf(learner->arena, LEARNER_WARNING "it opens %s, which may hold secrets%s%s",
                        learnt_scalar(&scratch, env_file), remark ? "; " : "", remark ?: "");
}

/* A process has another number in each run. Returns NULL for any other path. */
static const char *rule_for_process(const struct learner *learner, const char *path)
{
    struct arena *arena = learner->arena;
    const char *rule = "";

    if (fnmatch("/proc/[0-9]*/*", path, 0) != 0 || !text_is_utf8(path))
        return NULL;
    for (const char *at = path, *end; *at; at = end) {
        end = strchrnul(at + 1, '/');
        rule = arena_printf(
            arena, "%s%s", rule,
            at + 1 + strspn(at + 1, "0123456789") == end
                ? "/[0-9]*"
                : quote_rule(arena, NULL, NULL, arena_strndup(arena, at, (size_t)(end - at))));
    }
    return rule;
}

void paths_grant(struct learner *learner, enum learnt_key key)
{
    struct arena *arena = learner->arena;
    struct policy_words names = { 0 }, paths = { 0 };

    for (size_t i = 0; i < learner->needs->count; i++) {
        SCOPED(arena_release) struct arena scratch = { 0 };
        struct need *need = learner->needs->items[i];

        if (need->kind > NEED_MAP || key_for(learner, need) != key ||
            !learner_is_open(learner, need))
            continue;

        const char *name = key == LEARNT_PROGRAMS ? programs_name(learner, need)
                                                  : rule_for_process(learner, need->target);
        const char *path = name ? NULL : anchor(&scratch, learner, need, key);

        if (name)
            ARENA_APPEND(arena, names.items, names.count, name);
        if (path)
            ARENA_APPEND(arena, paths.items, paths.count,
                         arena_strdup(arena, whole_cache(&scratch, learner, path)));
    }
    words_sort(&names, path_compare);
    words_sort(&paths, path_compare);

    struct policy_words folded = fold(learner, key, &paths, USUAL_BRANCHES);

    if (folded.count > LONG_LIST)
        folded = fold(learner, key, &paths, FEWEST_BRANCHES);
    for (size_t i = 0; i < names.count; i++)
        learnt_add(arena, &learner->learnt, key, names.items[i], NULL);
    for (size_t i = 0; i < folded.count; i++)
        learnt_add(arena, &learner->learnt, key, learner_rule(learner, folded.items[i]),
                   comment_on(learner, key, folded.items[i]));
}
