/* policy/scan.h: walk a tree for the files at which a table's verdict changes. */
#pragma once
#include "policy/compile.h"

enum { SCAN_MAX_ENTRIES = 250000, SCAN_MAX_FINDS = 2000, SCAN_MAX_DEPTH = 200 };

/* One scan may walk several trees, and the limits are for them all. */
struct scan {
    struct arena *arena;
    int root_fd;
    const struct table *table;
    struct policy_words skipped; /* directories not to enter */

    struct policy_words finds;
    struct policy_words closed; /* directories that could not be listed, but could be entered */
    size_t entries;
    bool hit_limit;
};

/* Looks at most `depth` components beneath the real path `tree`. It follows no symlink. */
void scan_tree(struct scan *scan, const char *tree, unsigned depth);

/* How deep the part of a pattern after its literal prefix can match. */
unsigned scan_depth(const char *rest);
