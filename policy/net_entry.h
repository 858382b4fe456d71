/* policy/net_entry.h: read one entry of a policy's network section. */
#pragma once
#include "policy/policy.h"

/* An entry of `allow` or `deny`. A socket's path is left as written. Fills all but `origin`; the
 * message shows the right spelling, and has no position. */
int net_entry_parse(struct arena *arena, const char *text, struct policy_net *out,
                    struct error *err);

/* An entry of `listen`: a port, or low-high. */
int net_entry_parse_listen(struct arena *arena, const char *text, struct policy_net *out,
                           struct error *err);
