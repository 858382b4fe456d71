/* policy/diff/example.h: choose the path that shows a difference best. */
#pragma once
#include "policy/diff/product.h"

/* From the worst to the best. */
enum example_rank {
    EXAMPLE_NONE,
    EXAMPLE_NOT_REAL, /* on this host it leads through a link, and so is judged as another path */
    EXAMPLE_IN_FILE,  /* beneath what is no directory on this host */
    EXAMPLE_ODD,      /* among devices, or no program */
    EXAMPLE_POSSIBLE,
    EXAMPLE_EXISTS,
};

struct example {
    const char *path;
    enum example_rank rank;
};

/* `key`, or a more natural path that is alike. `ops` has a bit for each explain_op to show. */
struct example example_of_path(struct arena *arena, const struct product *product, int root_fd,
                               const char *key, unsigned ops);
