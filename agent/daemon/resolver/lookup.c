/* agent/daemon/resolver/lookup.c: decide what becomes of one query.
 *
 * Policy says NXDOMAIN, since REFUSED would end musl's walk through its search list. An outage says
 * SERVFAIL, since NXDOMAIN would be cached. */
#include "agent/daemon/resolver/lookup.h"

#include <limits.h>

#include "agent/daemon/resolver/upstream.h"
#include "base/arena.h"
#include "base/scope.h"

struct lookup {
    struct resolver *resolver;
    struct lookup_client client;
    struct arena arena;
    ldns_pkt *query;
    char *name;
};

static void conclude(struct lookup *lookup, ldns_pkt_rcode code, const ldns_pkt *upstream)
{
    lookup->client.reply(lookup->client.context, packet_reply(&lookup->arena, lookup->query, code,
                                                              upstream, lookup->client.is_tcp));
    lookup->resolver->lookup_count--;
    ldns_pkt_free(lookup->query);
    arena_release(&lookup->arena);
    free(lookup);
}

static ResolverReport report_of(const struct lookup *lookup, ResolverReport__Kind kind)
{
    ResolverReport report = RESOLVER_REPORT__INIT;

    report.kind = kind;
    report.name = lookup->name;
    report.is_tcp = lookup->client.is_tcp;
    report.port = lookup->client.port;
    return report;
}

static void turn_away(struct lookup *lookup, ResolverReport__Kind kind, ldns_pkt_rcode code)
{
    const ResolverReport report = report_of(lookup, kind);

    resolver_report(lookup->resolver, &report);
    conclude(lookup, code, NULL);
}

static void on_upstream(void *context, const ldns_pkt *reply)
{
    struct lookup *lookup = context;
    struct packet_findings findings =
        reply ? packet_follow(&lookup->arena, reply) : (struct packet_findings){ 0 };
    ResolverReport report = report_of(lookup, RESOLVER_REPORT__KIND__ANSWER);

    report.addresses = findings.addresses;
    report.n_addresses = findings.address_count;
    report.aliases = findings.aliases;
    report.n_aliases = findings.alias_count;

    /* Even one that got no answer has left the host. */
    const ResolverWord word = resolver_report(lookup->resolver, &report);

    if (word == RESOLVER_WORD__DONE && reply)
        conclude(lookup, ldns_pkt_get_rcode(reply), reply);
    else
        conclude(lookup,
                 word == RESOLVER_WORD__FORBIDDEN ? LDNS_RCODE_NXDOMAIN : LDNS_RCODE_SERVFAIL,
                 NULL);
}

static bool is_beneath(const char *name, const char *domain)
{
    return names_match(&(struct name_rule){ .name = domain, .is_wildcard = true }, name);
}

/* Programs look up the host's name unasked, as git does to make up an address, and many hosts leave
 * it out of /etc/hosts. */
static bool is_own_name(const char *name)
{
    char own[HOST_NAME_MAX + 1] = "";

    return strcmp(name, "localhost") == 0 || is_beneath(name, "localhost") ||
           (gethostname(own, HOST_NAME_MAX) == 0 && strcasecmp(name, own) == 0);
}

static void answer_with_loopback(struct lookup *lookup)
{
    SCOPED(packet_free) ldns_pkt *reply = packet_of_loopback(lookup->query);

    conclude(lookup, LDNS_RCODE_NOERROR, reply);
}

/* The C library tries these by itself, so they are no offence of the program's. */
static bool is_allowed_with_suffix(struct lookup *lookup, const struct name_rules *rules,
                                   const struct settings *settings)
{
    for (size_t i = 0; i < settings->search_count; i++) {
        if (!is_beneath(lookup->name, settings->search[i]))
            continue;

        const char *stem = arena_strndup(&lookup->arena, lookup->name,
                                         strlen(lookup->name) - strlen(settings->search[i]) - 1);

        if (is_own_name(stem) || names_judge(&lookup->arena, rules, stem).is_allowed)
            return true;
    }
    return false;
}

/* A staged policy changes no answer. The sandbox's own, in audit mode, is answered as if enforced
 * wherever that makes no event. */
static void decide(struct lookup *lookup)
{
    struct resolver *resolver = lookup->resolver;
    const struct name_rules *all = &resolver->rules;
    const struct name_rules enforced = names_enforced(&lookup->arena, all);
    const struct name_rules unstaged = names_enforced(
        &lookup->arena, &(struct name_rules){ all->items, all->count, all->audited_layers & ~1U });
    const struct name_verdict verdict = names_judge(&lookup->arena, &unstaged, lookup->name);
    const struct settings settings = settings_read(&lookup->arena);

    if (!verdict.is_allowed && (is_allowed_with_suffix(lookup, &unstaged, &settings) ||
                                is_beneath(lookup->name, "127.in-addr.arpa")))
        conclude(lookup, LDNS_RCODE_NXDOMAIN, NULL);
    else if (!verdict.is_allowed && names_is_lack(all, verdict.label) && is_own_name(lookup->name))
        answer_with_loopback(lookup);
    else if (!verdict.is_allowed &&
             !names_judge(&lookup->arena, &enforced, lookup->name).is_allowed)
        turn_away(lookup, RESOLVER_REPORT__KIND__DENIED, LDNS_RCODE_NXDOMAIN);
    else if (!packet_is_lookup(lookup->query))
        conclude(lookup, LDNS_RCODE_NOTIMPL, NULL);
    else if (resolver->lookup_count > RESOLVER_MAX_LOOKUPS)
        turn_away(lookup, RESOLVER_REPORT__KIND__TOO_MANY, LDNS_RCODE_SERVFAIL);
    else if (resolver->is_finishing)
        conclude(lookup, LDNS_RCODE_SERVFAIL, NULL);
    else
        upstream_ask(resolver, &settings, lookup->query, on_upstream, lookup);
}

void lookup_start(struct resolver *resolver, struct packet_bytes query, struct lookup_client client)
{
    ldns_pkt *parsed = packet_parse(query.bytes, query.size, false);

    if (!parsed) {
        resolver_report_drop(resolver, RESOLVER_REPORT__KIND__MALFORMED_QUERY);
        client.reply(client.context, (struct packet_bytes){ 0 });
        return;
    }

    struct lookup *lookup = memory_or_abort(malloc(sizeof(*lookup)));

    *lookup = (struct lookup){ .resolver = resolver, .client = client, .query = parsed };
    lookup->name = packet_name(&lookup->arena, ldns_rr_owner(packet_question(parsed)));
    resolver->lookup_count++;
    decide(lookup);
}
