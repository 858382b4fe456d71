/* agent/cli/learn/destinations.c: the network rules for what a command reached. */
#include <fnmatch.h>
#include <netinet/in.h>
#include <string.h>

#include "agent/cli/learn/learner.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/hosts.h"
#include "policy/net_entry.h"
#include "policy/resolve.h"

#define HOST_BYTES "abcdefghijklmnopqrstuvwxyz0123456789_.-"

enum { ADDRESS_BITS = 128, IPV4_AT = 12, FIRST_EPHEMERAL = 32768, MAX_RESOLV_CONF = 1 << 16 };

static void allow(struct learner *learner, const char *entry, const char *comment)
{
    learnt_add(learner->arena, &learner->learnt, LEARNT_CONNECT, entry, comment);
}

/* A query may ask for "*.example.com" or "10.0.0.1", which as rules would mean something else. */
static bool is_host_name(struct arena *scratch, const char *name)
{
    struct policy_net entry;
    struct error err;

    return name[0] && !name[strspn(name, HOST_BYTES)] &&
           net_entry_parse(scratch, name, &entry, &err) == 0 && entry.kind == POLICY_NET_NAME;
}

static bool is_loopback(const uint8_t *bytes)
{
    struct in6_addr address;

    memcpy(&address, bytes, sizeof(address));
    return IN6_IS_ADDR_LOOPBACK(&address) ||
           (IN6_IS_ADDR_V4MAPPED(&address) && bytes[IPV4_AT] == IN_LOOPBACKNET);
}

static const char *name_in_hosts(struct arena *scratch, const struct hosts *hosts,
                                 const uint8_t *address)
{
    const char *found = NULL;

    for (const struct host *host = hosts->items; host < hosts->items + hosts->count; host++)
        if (memcmp(host->address, address, sizeof(host->address)) == 0 &&
            is_host_name(scratch, host->name) && (!found || strcmp(host->name, "localhost") == 0))
            found = host->name;
    return found;
}

static void grant_address(struct learner *learner, const struct hosts *hosts, struct need *need)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    struct policy_net entry;
    struct error err;

    if (net_entry_parse(&scratch, need->target, &entry, &err) < 0 ||
        entry.kind != POLICY_NET_ADDRESS || entry.prefix_bits != ADDRESS_BITS ||
        entry.port_low != entry.port_high)
        return;

    const bool is_special = names_is_special(entry.address);

    /* An answer opens no such address, and an odd name can have no rule. */
    if (is_special || !is_host_name(&scratch, need->name))
        need->name = "";
    if (!learner_is_open(learner, need))
        return;

    const char *name = need->name[0] ? need->name : name_in_hosts(&scratch, hosts, entry.address);

    if (is_special && !is_loopback(entry.address))
        need->objection = "it is link-local, multicast or a cloud's source of credentials";
    else if (is_special && entry.port_low >= FIRST_EPHEMERAL && !need->was_unlisted)
        need->objection = "the port looks temporary, and a sandbox's own listener needs no rule";
    else if (name)
        allow(learner, arena_printf(learner->arena, "%s:%u", name, entry.port_low), NULL);
    else
        allow(learner, need->target, NULL);
}

static void grant_socket(struct learner *learner, struct need *need)
{
    struct arena *arena = learner->arena;

    if (places_looks_temporary(need->target))
        need->objection = "the socket's name looks temporary";
    else if (!text_is_utf8(need->target) || places_is_shared(arena, &learner->places, need->target))
        need->objection = "no rule can name just that socket";
    else
        allow(learner, arena_printf(arena, "unix:%s", learner_rule(learner, need->target)), NULL);
}

static struct policy_words search_domains(struct arena *arena, int root_fd)
{
    char *text = resolve_read(arena, root_fd, "/etc/resolv.conf", MAX_RESOLV_CONF);
    struct policy_words domains = { 0 };

    for (char *line; (line = strsep(&text, "\n"));) {
        const char *key = strsep(&line, " \t");

        if (strcmp(key, "search") != 0 && strcmp(key, "domain") != 0)
            continue;
        for (char *domain; (domain = strsep(&line, " \t\r"));)
            if (domain[0])
                ARENA_APPEND(arena, domains.items, domains.count, names_fold(domain));
    }
    return domains;
}

/* The C library's second guess at another name, which a sandbox's resolver turns away in silence.
 */
static bool is_second_guess(const struct learner *learner, const struct policy_words *domains,
                            const char *name)
{
    SCOPED(arena_release) struct arena scratch = { 0 };

    for (size_t i = 0; i < domains->count; i++) {
        const ssize_t dot = (ssize_t)strlen(name) - (ssize_t)strlen(domains->items[i]) - 1;

        if (dot > 0 && name[dot] == '.' && strcmp(name + dot + 1, domains->items[i]) == 0 &&
            needs_has(learner->needs, NEED_LOOKUP, arena_strndup(&scratch, name, (size_t)dot)))
            return true;
    }
    return false;
}

static void grant_lookup(struct learner *learner, const struct policy_words *domains,
                         struct need *need)
{
    SCOPED(arena_release) struct arena scratch = { 0 };

    if (!is_host_name(&scratch, need->target) || fnmatch("*.arpa", need->target, 0) == 0)
        need->objection = "it is not a host's name";
    else if (is_second_guess(learner, domains, need->target))
        need->is_moot = true;
    else
        allow(learner, arena_printf(learner->arena, "%s:443", need->target),
              "only looked up, so the port is a guess");
}

void destinations_grant(struct learner *learner)
{
    const struct hosts hosts = hosts_read(learner->arena, learner->site.root_fd);

    for (size_t i = 0; i < learner->needs->count; i++) {
        struct need *need = learner->needs->items[i];

        if (need->kind == NEED_CONNECT)
            grant_address(learner, &hosts, need);
        else if (need->kind == NEED_SOCKET && learner_is_open(learner, need))
            grant_socket(learner, need);
        else if (need->kind == NEED_LISTEN && learner_is_open(learner, need))
            learnt_add(learner->arena, &learner->learnt, LEARNT_LISTEN,
                       strrchr(need->target, ':') + 1, NULL);
    }
}

void destinations_grant_lookups(struct learner *learner)
{
    const struct policy_words domains = search_domains(learner->arena, learner->site.root_fd);

    for (size_t i = 0; i < learner->needs->count; i++) {
        struct need *need = learner->needs->items[i];

        if (need->kind == NEED_LOOKUP && learner_is_open(learner, need))
            grant_lookup(learner, &domains, need);
    }
}
