/* policy/compile/addresses.c: the rules for addresses, ports and names. */
#include <netinet/in.h>
#include <string.h>

#include "base/arena.h"
#include "policy/compile/draft.h"
#include "policy/hosts.h"
#include "policy/net_key.h"

enum { ADDRESS_BITS = 128 };

static void add_patterns(struct draft *draft, enum rule_kind kind, const struct policy_net *entry,
                         uint32_t label)
{
    const struct policy_words patterns = net_key_patterns(draft->arena, entry);

    for (size_t i = 0; i < patterns.count; i++)
        draft_add_rule(draft, kind, patterns.items[i], label);
}

static void add_entries(struct draft *draft, enum rule_kind kind, const struct policy_nets *entries,
                        const char *key)
{
    struct name_rules *names = &draft->out->names;

    for (const struct policy_net *entry = entries->items; entry < entries->items + entries->count;
         entry++) {
        if (entry->kind == POLICY_NET_UNIX)
            continue;

        const uint32_t label = draft_label(draft, &entry->origin, key, entry->written);

        add_patterns(draft, kind, entry, label);
        if (entry->kind == POLICY_NET_NAME || entry->kind == POLICY_NET_ANY)
            ARENA_APPEND(draft->arena, names->items, names->count,
                         (struct name_rule){ entry->kind == POLICY_NET_NAME ? entry->name : "",
                                             entry->is_wildcard,
                                             kind == RULE_NET_DENY,
                                             { entry->port_low, entry->port_high },
                                             label,
                                             0 });
        if (entry->kind != POLICY_NET_PORT && entry->kind != POLICY_NET_ANY &&
            kind == RULE_NET_ALLOW && entry->port_low == DNS_PORT && entry->port_high == DNS_PORT)
            draft_note(draft, label, false,
                       "opens no port: every query goes to Picket's resolver, so allow the names "
                       "instead");
    }
}

static void add_host(struct draft *draft, enum rule_kind kind, const struct host *host,
                     struct name_ports ports, uint32_t label)
{
    struct policy_net entry = { .kind = POLICY_NET_ADDRESS,
                                .prefix_bits = ADDRESS_BITS,
                                .port_low = ports.low,
                                .port_high = ports.high };

    memcpy(entry.address, host->address, sizeof(entry.address));
    add_patterns(draft, kind, &entry, label);
}

/* Lists that block names send them to 0.0.0.0, which is no address to open or close. */
static bool is_nowhere(const struct host *host)
{
    static const uint8_t any_ipv4[16] = { [10] = 0xff, 0xff }, any_ipv6[16];

    return memcmp(host->address, any_ipv4, sizeof(any_ipv4)) == 0 ||
           memcmp(host->address, any_ipv6, sizeof(any_ipv6)) == 0;
}

static bool is_loopback(const struct host *host)
{
    static const uint8_t ipv4[13] = { [10] = 0xff, 0xff, IN_LOOPBACKNET };

    return memcmp(host->address, ipv4, sizeof(ipv4)) == 0 ||
           memcmp(host->address, &in6addr_loopback, sizeof(host->address)) == 0;
}

/* A port that an allowed name in the file opens. */
struct opened {
    const struct host *host;
    struct name_ports ports;
};

/* A deny that names ports closes them. One of the whole name spares what another name opens at the
 * same address, or `deny: [b.test]` would undo `allow: [a.test]`. */
static void deny_host(struct draft *draft, const struct name_rule *rule, const struct host *host,
                      const struct opened *opened, size_t opened_count)
{
    struct name_rules closed = { 0 };

    ARENA_APPEND(
        draft->arena, closed.items, closed.count,
        (struct name_rule){ .name = host->name, .ports = rule->ports, .label = rule->label });
    for (size_t i = 0; rule->ports.low == 1 && rule->ports.high == UINT16_MAX && i < opened_count;
         i++) {
        if (memcmp(opened[i].host->address, host->address, sizeof(host->address)) != 0)
            continue;
        if (closed.count == 1)
            draft_note(draft, rule->label, true,
                       "%s has the same address as %s in " HOSTS_PATH ", whose ports stay open",
                       host->name, opened[i].host->name);
        ARENA_APPEND(
            draft->arena, closed.items, closed.count,
            (struct name_rule){ .name = host->name, .denies = true, .ports = opened[i].ports });
    }

    const struct name_verdict left = names_judge(draft->arena, &closed, host->name);

    for (size_t i = 0; i < left.open_count; i++)
        add_host(draft, RULE_NET_DENY, host, left.opens[i], rule->label);
}

/* These names are never looked up, so their rules have to be about their addresses. */
static void add_hosts(struct draft *draft, const struct hosts *hosts)
{
    const struct name_rules *names = &draft->out->names;
    const struct host *end = hosts->items + hosts->count;
    struct opened *opened = NULL;
    size_t opened_count = 0;

    for (const struct host *host = hosts->items; host < end; host++) {
        const struct name_verdict verdict = names_judge(draft->arena, names, host->name);

        for (size_t i = 0; i < verdict.open_count && !is_nowhere(host); i++) {
            const uint32_t label =
                names_judge_port(draft->arena, names, host->name, verdict.opens[i].low).label;

            if (draft->site->is_pod && !is_loopback(host)) {
                draft_note(draft, label, true,
                           "the pod's " HOSTS_PATH " has %s, and opens only loopback addresses; "
                           "allow that address itself",
                           host->name);
                break;
            }
            ARENA_APPEND(draft->arena, opened, opened_count,
                         (struct opened){ host, verdict.opens[i] });
            add_host(draft, RULE_NET_ALLOW, host, verdict.opens[i], label);
        }
    }
    for (const struct name_rule *rule = names->items; rule < names->items + names->count; rule++)
        for (const struct host *host = hosts->items; rule->denies && rule->name[0] && host < end;
             host++)
            if (names_match(rule, host->name) && !is_nowhere(host))
                deny_host(draft, rule, host, opened, opened_count);
}

static bool has_name(const struct hosts *hosts, const char *name)
{
    for (size_t i = 0; i < hosts->count; i++)
        if (strcmp(hosts->items[i].name, name) == 0)
            return true;
    return false;
}

static void note_name(struct draft *draft, const struct name_rule *rule, const struct hosts *hosts,
                      const struct name_rules *stars)
{
    const bool has_all_ports = rule->ports.low == 1 && rule->ports.high == UINT16_MAX;

    if (!rule->denies && !rule->is_wildcard && !strchr(rule->name, '.') &&
        draft->site->kind != COMPILE_SITE_CONTAINER && !has_name(hosts, rule->name))
        draft_note(draft, rule->label, true,
                   "is not in " HOSTS_PATH
                   ", and no search domain is added to an allowed name; write the whole name");
    for (size_t i = 0; rule->denies && !has_all_ports && i < stars->count; i++) {
        if (stars->items[i].ports.low <= rule->ports.high &&
            stars->items[i].ports.high >= rule->ports.low) {
            draft_note(
                draft, rule->label, true,
                "\"*\" opens these ports at every address, so the name is refused altogether");
            break;
        }
    }
}

/* Whoever can write these decides what an allowed name leads to. */
static void note_if_writable(struct draft *draft, const char *path, uint32_t label)
{
    if (grants_is_writable(draft,
                           resolve_path(draft->arena, draft->site->root_fd, path, true).path))
        draft_note(draft, label, true,
                   "the policy makes %s writable, so a sandbox that may change it can point names "
                   "at any address",
                   path);
}

static void settle_names(struct draft *draft)
{
    const struct name_rules *names = &draft->out->names;
    struct name_rules stars = { 0 };
    const struct name_rule *named = NULL;

    for (const struct name_rule *rule = names->items; rule < names->items + names->count; rule++) {
        if (rule->name[0])
            named = named ?: rule;
        else if (!rule->denies)
            ARENA_APPEND(draft->arena, stars.items, stars.count, *rule);
    }
    if (!named)
        return;

    const struct hosts hosts = hosts_read(draft->arena, draft->site->root_fd);

    add_hosts(draft, &hosts);
    note_if_writable(draft, HOSTS_PATH, named->label);
    note_if_writable(draft, "/etc/resolv.conf", named->label);
    for (const struct name_rule *rule = names->items; rule < names->items + names->count; rule++)
        if (rule->name[0])
            note_name(draft, rule, &hosts, &stars);
}

void addresses_add(struct draft *draft)
{
    add_entries(draft, RULE_NET_ALLOW, &draft->policy->net_allow, "network.allow");
    add_entries(draft, RULE_NET_DENY, &draft->policy->net_deny, "network.deny");
    add_entries(draft, RULE_NET_ALLOW, &draft->policy->net_listen, "network.listen");
    settle_names(draft);
}
