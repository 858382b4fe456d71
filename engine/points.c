/* engine/points.c: the paths at which a sandbox's view of the host may have to change. */
#include "engine/points.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/mounts.h"
#include "policy/pattern.h"
#include "policy/resolve.h"
#include "policy/scan.h"
#include "sandbox/landlock.h"

enum { MAX_SOCKET_LIST = 64 << 20 };

struct tree {
    const char *path;
    unsigned depth;
    bool must_finish; /* missing a match would be looser than the policy */
};

struct collector {
    struct arena *arena;
    const struct compiled_policy *compiled;
    int root_fd;
    struct points points;
    struct policy_words own_grants; /* the literal prefixes of the grants that are not the base's */
    struct tree *trees;
    size_t tree_count;
};

static void add(struct collector *collector, const char *path, unsigned traits)
{
    ARENA_APPEND(collector->arena, collector->points.items, collector->points.count,
                 (struct point){ .path = path, .traits = traits });
}

static void add_all(struct collector *collector, const struct policy_words *paths, unsigned traits)
{
    for (size_t i = 0; i < paths->count; i++)
        add(collector, paths->items[i], traits);
}

static bool is_grant(const struct rule *rule)
{
    return rule->kind == RULE_READ_ONLY || rule->kind == RULE_READ_WRITE ||
           rule->kind == RULE_EXEC_ALLOW || rule->kind == RULE_LIBRARY;
}

/* A directory that hides a restricted path from us is masked whole: its owner could open it up. */
static void add_literal(struct collector *collector, const struct rule *rule, const char *path)
{
    struct stat st;

    if (rule->kind == RULE_BLOCKED || rule->kind == RULE_LOCKED ||
        (rule->kind == RULE_NO_ACCESS && collector->compiled->labels[rule->label].layer) ||
        (rule->kind == RULE_READ_ONLY && !rule->from_base))
        if (resolve_stat(collector->root_fd, path, &st) == -EACCES)
            add(collector, resolve_existing(collector->arena, collector->root_fd, path),
                POINT_CLOSED);
    add(collector, path, rule->kind == RULE_LOADER ? POINT_LOADER : 0);
}

/* A glob that takes rights away can matter only where some are granted. For a leading ** that would
 * mean walking all of /usr at every start, so the base's trees are left out. */
static void add_trees(struct collector *collector, const struct rule *rule,
                      const struct rule_effect *effect, const char *prefix, const char *rest)
{
    const struct tree tree = { prefix, scan_depth(rest),
                               rule->kind == RULE_BLOCKED || effect->protects };

    if (rule->kind == RULE_LOADER ||
        (rule->kind == RULE_BLOCKED && !effect->hides && !effect->hides_base))
        return;
    if (tree.depth != UINT_MAX || (prefix[1] && (is_grant(rule) || effect->hides_base))) {
        ARENA_APPEND(collector->arena, collector->trees, collector->tree_count, tree);
        return;
    }
    for (size_t i = 0; i < collector->own_grants.count; i++) {
        const char *granted = collector->own_grants.items[i];
        const bool is_narrower = path_is_within(granted, prefix);

        if (is_narrower || path_is_within(prefix, granted))
            ARENA_APPEND(
                collector->arena, collector->trees, collector->tree_count,
                (struct tree){ is_narrower ? granted : prefix, UINT_MAX, tree.must_finish });
    }
}

static void add_rules(struct collector *collector, bool of_hosts, bool globs)
{
    const struct compiled_policy *compiled = collector->compiled;
    const struct rule_layer *layer = of_hosts ? &compiled->host_rules : &compiled->layer;
    const struct rule_effect *effects = of_hosts ? compiled->host_effects : compiled->effects;

    for (size_t i = 0; i < layer->count; i++) {
        const struct rule *rule = &layer->rules[i];
        const char *prefix = NULL, *rest = NULL;

        if (rule->pattern[0] != '/' || rule->kind == RULE_NO_SYMLINK)
            continue;
        pattern_split(collector->arena, rule->pattern, &prefix, &rest);
        if (globs && rest[0])
            add_trees(collector, rule, &effects[i], prefix, rest);
        if (!globs && !rest[0])
            add_literal(collector, rule, prefix);
        if (!globs && !of_hosts && is_grant(rule) && !rule->from_base && (prefix[1] || !rest[0]))
            ARENA_APPEND(collector->arena, collector->own_grants.items, collector->own_grants.count,
                         prefix);
    }
}

static int compare_trees(const void *left, const void *right)
{
    const struct tree *a = left, *b = right;

    return path_compare(a->path, b->path) ?: (a->depth < b->depth) - (a->depth > b->depth);
}

static bool lies_between(const struct policy_words *paths, const struct tree *outer,
                         const struct tree *inner)
{
    for (size_t i = 0; i < paths->count; i++)
        if (path_is_within(inner->path, paths->items[i]) &&
            !path_is_within(outer->path, paths->items[i]))
            return true;
    return false;
}

static bool reaches(const struct collector *collector, const struct scan *scan,
                    const struct tree *outer, const struct tree *inner)
{
    if (!outer || !path_is_within(inner->path, outer->path))
        return false;
    /* A scan stops at a private directory, and at one that it cannot list. */
    if (lies_between(&collector->compiled->windows, outer, inner) ||
        lies_between(&scan->closed, outer, inner))
        return false;
    return outer->depth == UINT_MAX || strcmp(outer->path, inner->path) == 0;
}

static void add_matches(struct collector *collector)
{
    struct scan scan = { .arena = collector->arena,
                         .root_fd = collector->root_fd,
                         .table = &collector->compiled->table,
                         .skipped = collector->compiled->private_dirs };
    const struct tree *last = NULL;
    bool must_finish = false;

    if (collector->tree_count > 0)
        qsort(collector->trees, collector->tree_count, sizeof(*collector->trees), compare_trees);
    for (const struct tree *tree = collector->trees;
         tree < collector->trees + collector->tree_count; tree++) {
        must_finish |= tree->must_finish;
        if (reaches(collector, &scan, last, tree) ||
            policy_is_private(collector->compiled, tree->path))
            continue;
        scan_tree(&scan, tree->path, tree->depth);
        last = tree;
    }
    add_all(collector, &scan.finds, 0);
    add_all(collector, &scan.closed, POINT_CLOSED);
    collector->points.scan_fell_short = scan.hit_limit && must_finish;
}

/* An older Landlock never checks a connect to a path, and Docker's or D-Bus's socket would be a way
 * out. The list has the sockets that are bound now; most of those to come will be in /run. */
static void add_sockets(struct collector *collector)
{
    char *rest = NULL;
    struct stat st;

    add(collector, resolve_path(collector->arena, collector->root_fd, "/run", true).path,
        POINT_SHELL);
    if (file_read(collector->arena, AT_FDCWD, "/proc/self/net/unix", MAX_SOCKET_LIST, &rest, NULL) <
        0)
        return;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        const char *bound = strchr(line, '/');

        if (!bound || memchr(line, '@', (size_t)(bound - line))) /* an abstract name */
            continue;

        const char *path = resolve_path(collector->arena, collector->root_fd, bound, true).path;

        if (resolve_stat(collector->root_fd, path, &st) == 0 && S_ISSOCK(st.st_mode))
            add(collector, path, POINT_CLOSED);
    }
}

/* A Landlock grant is of a directory and not of its path, while a mask is of one path. So the masks
 * in a granted tree could be passed by way of a bind mount that shows it elsewhere. The points must
 * be in order, which shows whether a tree has any beneath it. */
static void add_aliases(struct collector *collector, const struct compile_site *site)
{
    const struct mounts mounts = mounts_of_site(collector->arena, site);

    for (size_t i = 0, count = collector->points.count; i + 1 < count; i++) {
        const char *path = collector->points.items[i].path;
        const struct table_verdict verdict = table_judge(&collector->compiled->table, path);

        if (!path_is_within(collector->points.items[i + 1].path, path) ||
            !table_allows(&verdict, TABLE_READ) || policy_is_private(collector->compiled, path))
            continue;

        const struct policy_words aliases =
            mounts_showing(collector->arena, &mounts, path, &mounts, false);

        add_all(collector, &aliases, POINT_SHELL);
    }
}

static int compare_points(const void *left, const void *right)
{
    return path_compare(((const struct point *)left)->path, ((const struct point *)right)->path);
}

static void sort_and_merge(struct collector *collector)
{
    struct points *points = &collector->points;
    size_t kept = 0;

    qsort(points->items, points->count, sizeof(*points->items), compare_points);
    for (const struct point *point = points->items; point < points->items + points->count;
         point++) {
        struct point *last = kept > 0 ? &points->items[kept - 1] : NULL;
        struct stat st;

        if (last && strcmp(last->path, point->path) == 0) {
            last->traits |= point->traits;
            last->link_target = last->link_target ?: point->link_target;
            continue;
        }
        points->items[kept] = *point;
        points->items[kept++].mode =
            resolve_stat(collector->root_fd, point->path, &st) == 0 ? st.st_mode : 0;
    }
    points->count = kept;
}

struct points points_collect(struct arena *arena, const struct plan_request *request)
{
    const struct compiled_policy *compiled = request->compiled;
    struct collector collector = { .arena = arena,
                                   .compiled = compiled,
                                   .root_fd = request->site->root_fd };

    add(&collector, "/", 0);
    add_all(&collector, &compiled->private_dirs, POINT_PRIVATE);
    add_all(&collector, &compiled->windows, POINT_WINDOW);

    for (size_t i = 0; i < compiled->link_count; i++)
        ARENA_APPEND(
            arena, collector.points.items, collector.points.count,
            (struct point){ compiled->links[i].path, POINT_LINK, compiled->links[i].target, 0 });
    if (request->landlock) {
        add(&collector, request->site->workspace, 0);
        add_rules(&collector, false, false);
        add_rules(&collector, true, false);
        add_rules(&collector, false, true);
        add_rules(&collector, true, true);
        add_matches(&collector);
        if (landlock_abi() < LANDLOCK_ABI_SOCKET_PATHS)
            add_sockets(&collector);
    }
    sort_and_merge(&collector);

    const size_t count = collector.points.count;

    if (request->landlock)
        add_aliases(&collector, request->site);
    if (collector.points.count > count)
        sort_and_merge(&collector);
    return collector.points;
}
