/* tests/unit/policy/load_summary.h: load a policy, and put the outcome in one line. */
#pragma once
#include "policy/policy.h"

/* The workspace is /ws and the directory /cwd. HOME is /home/u; DIR, ODD and EMPTY are set. */
struct policy_request load_summary_request(const char *file);

/* The same for a file p.yaml that holds `text`. */
struct policy_request load_summary_text(struct arena *arena, const char *text);

/* The error; or what is not a default or from the base, as "key=value key=value". */
const char *load_summary(struct arena *arena, const struct policy_request *request);
