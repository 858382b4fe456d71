/* policy/diff/comparison.c: run each step of a comparison, in both directions. */
#include "policy/diff/comparison.h"

#include <errno.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"

void comparison_add(struct comparison *comparison, struct diff_change change)
{
    ARENA_APPEND(comparison->arena, comparison->changes.items, comparison->changes.count, change);
}

void comparison_add_values(struct comparison *comparison, struct diff_change change,
                           const char *from, const char *to)
{
    change.stricter.written = from;
    change.looser.written = to;
    comparison_add(comparison, change);
}

bool comparison_is_first(struct comparison *comparison, enum diff_area area, uint32_t kind,
                         uint32_t from_label, uint32_t to_label)
{
    const uint32_t key[] = { area, kind, from_label, to_label };
    const size_t count = comparison->seen.count;

    return intern_add(&comparison->seen, key, COUNT_OF(key)) == count;
}

int comparison_refuse(const char *what, struct error *err)
{
    return error_set(err, E2BIG,
                     "the two policies' %s are together too intricate to compare; change fewer "
                     "rules at a time",
                     what);
}

static int find_openings(struct comparison comparison, struct diff_changes *out, struct error *err)
{
    static int (*const steps[])(struct comparison *, struct error *) = {
        settings_compare,  paths_compare, hostnames_compare, endpoints_compare,
        variables_compare, tools_compare, requests_compare,  records_compare,
    };
    const struct diff_changes *found = &comparison.changes;

    comparison.seen.arena = comparison.arena;
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (steps[i](&comparison, err) < 0)
            return error_result(err);
    for (enum diff_area area = 0; area < DIFF_AREAS; area++)
        for (size_t i = 0; i < found->count; i++)
            if (found->items[i].area == area)
                ARENA_APPEND(comparison.arena, out->items, out->count, found->items[i]);
    return 0;
}

int policy_diff(struct arena *arena, const struct diff_side *old, const struct diff_side *new,
                struct diff *out, struct error *err)
{
    struct diff diff = { 0 };

    if (find_openings((struct comparison){ arena, old, new, .is_reversed = false }, &diff.opened,
                      err) < 0 ||
        find_openings((struct comparison){ arena, new, old, .is_reversed = true }, &diff.closed,
                      err) < 0)
        return error_result(err);
    *out = diff;
    return 0;
}
