/* audit/segment.c: the files of the log. */
#include "audit/segment.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"

/* Padded, so that a shell lists them in order. */
enum { DIGITS = 20, DECIMAL = 10 };

char *segment_path(struct arena *arena, const char *directory, uint64_t first)
{
    return arena_printf(arena, "%s/%0*" PRIu64 ".v%d.jsonl", directory, DIGITS, first,
                        SEGMENT_VERSION);
}

static int compare(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

int segment_list(struct arena *arena, const char *directory, struct segments *out,
                 struct error *err)
{
    SCOPED(scope_closedir) DIR *dir = opendir(directory);
    struct segments found = { 0 };

    if (!dir && errno != ENOENT)
        return error_set(err, errno, "cannot list %s: %m", directory);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        const char *name = entry->d_name;
        const uint64_t first = strtoull(name, NULL, DECIMAL);

        if (first == 0 || strspn(name, "0123456789") != DIGITS ||
            fnmatch(".v+([0-9]).jsonl", name + DIGITS, FNM_EXTMATCH) != 0)
            continue;
        if (strcmp(name, basename(segment_path(arena, directory, first))) != 0)
            return error_set(err, EPROTO,
                             "%s/%s was written by a later version of Picket; use that version, or "
                             "move the directory away",
                             directory, name);
        ARENA_APPEND(arena, found.firsts, found.count, first);
    }
    if (found.count > 0)
        qsort(found.firsts, found.count, sizeof(*found.firsts), compare);
    *out = found;
    return 0;
}
