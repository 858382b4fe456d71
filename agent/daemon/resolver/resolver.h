/* agent/daemon/resolver/resolver.h: the unprivileged process that answers one sandbox's DNS
 * queries. */
#pragma once
#include <event2/event.h>
#include <stdbool.h>

#include "agent/daemon/child.h"
#include "policy/names.h"
#include "protocol/resolver.pb-c.h"

enum {

    RESOLVER_MAX_LOOKUPS = 256, /* at once; more get SERVFAIL */
    RESOLVER_MAX_CONNECTIONS = 64,
};

struct resolver {
    struct event_base *loop;
    struct name_rules rules;
    size_t lookup_count, connection_count;
    unsigned first_server; /* the one that answered last */
    bool is_finishing;
};

/* Tells the supervisor and waits for its word, so that an answer never outruns its addresses, nor a
 * refusal its event. Returns whether it was done. */
bool resolver_report(struct resolver *resolver, const ResolverReport *report);
void resolver_report_malformed(struct resolver *resolver, ResolverReport__Kind kind);

/* Stops the loop when the supervisor says so, or goes. */
void resolver_on_supervisor(int fd, short what, void *context);
