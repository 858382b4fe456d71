/* policy/explain.h: answer "is this allowed?" from the table that the kernel gets. */
#pragma once
#include "policy/compile.h"

enum explain_op { EXPLAIN_READ, EXPLAIN_WRITE, EXPLAIN_EXEC, EXPLAIN_CONNECT };

struct explanation {
    bool allowed;
    const char *judged; /* the real path, or the address and port, that was judged */
    const struct compile_label *label;
};

/* A relative path starts at the site's directory; a bare program name is looked up on the sandbox's
 * PATH. Fails only if `target` is no path or destination. */
int policy_explain(struct arena *arena, const struct compiled_policy *compiled,
                   const struct compile_site *site, enum explain_op op, const char *target,
                   struct explanation *out, struct error *err);
