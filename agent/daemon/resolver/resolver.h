/* agent/daemon/resolver/resolver.h: the unprivileged process that answers one sandbox's DNS
 * queries. */
#pragma once
#include <event2/event.h>
#include <stdbool.h>

#include "agent/daemon/child.h"
#include "agent/daemon/resolver/settings.h"
#include "policy/names.h"
#include "protocol/resolver.pb-c.h"

enum {
    RESOLVER_MAX_LOOKUPS = 2048, /* at once; more get SERVFAIL */
    RESOLVER_MAX_CONNECTIONS = 256,
};

struct resolver {
    struct event_base *loop;
    struct name_rules rules;
    size_t lookup_count, connection_count;
    uint64_t silent_until_ms[SETTINGS_MAX_SERVERS]; /* a server that did not reply is asked last */
    bool is_finishing;
};

/* Tells the supervisor and waits for its word, so that an answer never outruns its addresses, nor a
 * refusal its event. */
ResolverWord resolver_report(struct resolver *resolver, const ResolverReport *report);
void resolver_report_drop(struct resolver *resolver, ResolverReport__Kind kind);

/* Stops the loop when the supervisor says so, or goes. */
void resolver_on_supervisor(int fd, short what, void *context);
