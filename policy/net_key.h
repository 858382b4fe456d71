/* policy/net_key.h: addresses and ports as the table spells them (see bpf/shared.h). */
#pragma once
#include "policy/policy.h"

/* The patterns that together match an entry of kind ANY, ADDRESS or PORT. An IPv6 block that
 * contains ::ffff:0:0/96, such as ::/0, covers only IPv6. */
struct policy_words net_key_patterns(struct arena *arena, const struct policy_net *entry);

/* The start of the key of a Unix socket; its path on the device follows. */
char *net_key_of_device(struct arena *arena, unsigned major, unsigned minor);

/* `address` holds IPv4 as ::ffff:a.b.c.d. */
char *net_key_of(struct arena *arena, const uint8_t address[16], uint16_t port);
char *net_key_of_listener(struct arena *arena, uint16_t port);

/* The reverse of those two, for a well-formed key: an entry of kind ADDRESS or PORT. */
struct policy_net net_key_parse(const char *key);
