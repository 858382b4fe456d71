/* policy/explain.h: answer "is this allowed?" from the table that the kernel gets. */
#pragma once
#include "policy/compile.h"

enum explain_op {
    EXPLAIN_READ,
    EXPLAIN_WRITE,
    EXPLAIN_EXEC,
    EXPLAIN_CONNECT,
    EXPLAIN_LISTEN,  /* take connections from other hosts */
    EXPLAIN_MAP,     /* load a file as code */
    EXPLAIN_SYMLINK, /* make a symlink of this name */
    EXPLAIN_OPS,
};

extern const char *const explain_op_names[EXPLAIN_OPS];

enum table_right explain_right(enum explain_op op);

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

/* The rule that decided one right of a verdict. */
const struct compile_label *explain_label(const struct compiled_policy *compiled,
                                          const struct table_verdict *verdict,
                                          enum table_right right);

/* Such as "p.yaml:3 (exec.deny: curl)" or "default". */
const char *explain_describe(struct arena *arena, const struct compile_label *label);
