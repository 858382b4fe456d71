/* policy/diff/example.c: choose the path that shows a difference best. */
#include "policy/diff/example.h"

#include <errno.h>
#include <string.h>

#include "base/arena.h"
#include "base/path.h"
#include "base/scope.h"
#include "policy/explain.h"
#include "policy/resolve.h"

#define FILLER "example"
#define CODE_OPS (1U << EXPLAIN_EXEC | 1U << EXPLAIN_MAP)

static enum example_rank rank_of(struct arena *arena, int root_fd, const char *path, unsigned ops)
{
    const struct resolution found = resolve_path(arena, root_fd, path, true);

    if (found.link_count > 0 || path_is_within(found.path, RESOLVE_PROC_SELF))
        return EXAMPLE_NOT_REAL;
    if (found.problem == ENOTDIR)
        return EXAMPLE_IN_FILE;
    if (path_is_within(path, "/dev") || path_is_within(path, "/proc"))
        return EXAMPLE_ODD;
    if (found.problem)
        return EXAMPLE_POSSIBLE;
    return ops & ~CODE_OPS || resolve_is_program(root_fd, path) ? EXAMPLE_EXISTS : EXAMPLE_ODD;
}

/* The shortest match of *.pem is .pem, and that of .env.* ends in its dot. */
static const char *fill_out(struct arena *arena, const struct product *product, const char *key)
{
    const char *name = strrchr(key, '/') + 1;
    const char *longer = arena_printf(arena, "%.*s" FILLER "%s", (int)(name - key), key, name);

    if (name[0] && strchr("._-", name[0]) && product_is_alike(product, key, longer))
        key = longer;
    longer = arena_printf(arena, "%s" FILLER, key);
    return strchr("._-", strchr(key, '\0')[-1]) && product_is_alike(product, key, longer) ? longer
                                                                                          : key;
}

struct example example_of_path(struct arena *arena, const struct product *product, int root_fd,
                               const char *key, unsigned ops)
{
    const char *candidates[] = {
        fill_out(arena, product, key),         key,
        path_join(arena, key, FILLER),         arena_printf(arena, "%s-" FILLER, key),
        ops & ~CODE_OPS ? key : "/usr/bin/id",
    };
    struct example best = { key, EXAMPLE_NONE };

    for (size_t i = 0; i < COUNT_OF(candidates) && best.rank < EXAMPLE_EXISTS; i++) {
        if (!product_is_alike(product, key, candidates[i]))
            continue;

        const enum example_rank rank = rank_of(arena, root_fd, candidates[i], ops);

        if (rank > best.rank)
            best = (struct example){ candidates[i], rank };
    }
    return best;
}
