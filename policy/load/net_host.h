/* policy/load/net_host.h: read the part of a network entry that comes before its port. */
#pragma once
#include "policy/policy.h"

/* An international name as DNS spells it, by IDNA2008 and UTS 46. ASCII is left as it is. */
int net_host_to_ascii(struct arena *arena, const char *host, const char **out, struct error *err);

/* "*", an address or block with no brackets, or a name. Fills `kind` and what belongs to it.
 * `ports` is "" or the entry's ":ports", for the spelling that a message shows. */
int net_host_parse(struct arena *arena, const char *host, const char *ports, struct policy_net *out,
                   struct error *err);
