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

static ResolverReport report_of(const struct lookup *lookup, ResolverReport__Kind kind,
                                const char *name)
{
    ResolverReport report = RESOLVER_REPORT__INIT;

    report.kind = kind;
    report.name = (char *)name;
    report.is_tcp = lookup->client.is_tcp;
    report.port = lookup->client.port;
    return report;
}

static void deny(struct lookup *lookup, const char *name)
{
    const ResolverReport report = report_of(lookup, RESOLVER_REPORT__KIND__DENIED, name);

    resolver_report(lookup->resolver, &report);
    conclude(lookup, LDNS_RCODE_NXDOMAIN, NULL);
}

/* An alias needs no rule of its own, but one that is denied by name stays denied. */
static const char *denied_alias(struct lookup *lookup, const struct packet_findings *findings)
{
    const struct name_rules *rules = &lookup->resolver->rules;

    for (size_t i = 0; i < findings->alias_count; i++)
        for (const struct name_rule *rule = rules->items; rule < rules->items + rules->count;
             rule++)
            if (rule->denies && rule->name[0] && rule->ports.low == 1 &&
                rule->ports.high == UINT16_MAX && names_match(rule, findings->aliases[i]))
                return findings->aliases[i];
    return NULL;
}

static void on_upstream(void *context, const ldns_pkt *reply)
{
    struct lookup *lookup = context;
    const struct packet_findings findings =
        reply ? packet_follow(&lookup->arena, reply) : (struct packet_findings){ 0 };
    const char *denied = denied_alias(lookup, &findings);
    ResolverReport report = report_of(lookup, RESOLVER_REPORT__KIND__ANSWER, lookup->name);

    report.addresses = findings.addresses;
    report.n_addresses = findings.address_count;
    if (denied)
        deny(lookup, denied);
    else if (!reply || (report.n_addresses > 0 && !resolver_report(lookup->resolver, &report)))
        conclude(lookup, LDNS_RCODE_SERVFAIL, NULL);
    else
        conclude(lookup, ldns_pkt_get_rcode(reply), reply);
}

/* Programs look it up unasked, as git does to make up an address, and many hosts leave it out of
 * /etc/hosts. */
static bool is_own_name(const char *name)
{
    char own[HOST_NAME_MAX + 1] = "";

    return gethostname(own, HOST_NAME_MAX) == 0 && strcasecmp(name, own) == 0;
}

static void answer_with_loopback(struct lookup *lookup)
{
    SCOPED(packet_free) ldns_pkt *reply = packet_of_loopback(lookup->query);

    conclude(lookup, LDNS_RCODE_NOERROR, reply);
}

/* The C library tries these by itself, so they are no offence of the program's. */
static bool is_allowed_with_suffix(struct lookup *lookup, const struct settings *settings)
{
    for (size_t i = 0; i < settings->search_count; i++) {
        const struct name_rule beneath = { .name = settings->search[i], .is_wildcard = true };

        if (!names_match(&beneath, lookup->name))
            continue;

        const char *stem = arena_strndup(&lookup->arena, lookup->name,
                                         strlen(lookup->name) - strlen(beneath.name) - 1);

        if (is_own_name(stem) ||
            names_judge(&lookup->arena, &lookup->resolver->rules, stem).is_allowed)
            return true;
    }
    return false;
}

static void decide(struct lookup *lookup)
{
    struct resolver *resolver = lookup->resolver;
    const struct name_verdict verdict = names_judge(&lookup->arena, &resolver->rules, lookup->name);
    const struct settings settings = settings_read(&lookup->arena);

    if (!verdict.is_allowed && is_allowed_with_suffix(lookup, &settings))
        conclude(lookup, LDNS_RCODE_NXDOMAIN, NULL);
    else if (!verdict.is_allowed && verdict.label == 0 && is_own_name(lookup->name))
        answer_with_loopback(lookup);
    else if (!verdict.is_allowed)
        deny(lookup, lookup->name);
    else if (!packet_is_lookup(lookup->query))
        conclude(lookup, LDNS_RCODE_NOTIMPL, NULL);
    else if (resolver->lookup_count > RESOLVER_MAX_LOOKUPS || resolver->is_finishing)
        conclude(lookup, LDNS_RCODE_SERVFAIL, NULL);
    else
        upstream_ask(resolver, &settings, lookup->query, on_upstream, lookup);
}

void lookup_start(struct resolver *resolver, struct packet_bytes query, struct lookup_client client)
{
    ldns_pkt *parsed = packet_parse(query.bytes, query.size, false);

    if (!parsed) {
        resolver_report_malformed(resolver, RESOLVER_REPORT__KIND__MALFORMED_QUERY);
        client.reply(client.context, (struct packet_bytes){ 0 });
        return;
    }

    struct lookup *lookup = memory_or_abort(malloc(sizeof(*lookup)));

    *lookup = (struct lookup){ .resolver = resolver, .client = client, .query = parsed };
    lookup->name = packet_name(&lookup->arena, ldns_rr_owner(packet_question(parsed)));
    resolver->lookup_count++;
    decide(lookup);
}
