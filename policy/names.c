/* policy/names.c: which host names may be looked up, and which ports their answers open. */
#include "policy/names.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/arena.h"
#include "base/scope.h"

enum { MAPPED_BYTES = 12 };

struct block {
    uint8_t prefix[16];
    unsigned bits;
};

static const struct block special_ipv4[] = {
    { { 0 }, 8 },
    { { 127 }, 8 },
    { { 169, 254 }, 16 },           /* link-local, and most clouds' metadata */
    { { 100, 100, 100, 200 }, 32 }, /* Alibaba Cloud */
    { { 168, 63, 129, 16 }, 32 },   /* Azure */
    { { 192, 0, 0, 192 }, 32 },     /* Oracle Cloud */
    { { 224 }, 3 },                 /* multicast and broadcast */
};

static const struct block special_ipv6[] = {
    { { 0 }, 96 }, /* :: and ::1 */
    { { 0xfe, 0x80 }, 10 },
    { { 0xff }, 8 },
    { { 0xfd, 0x00, 0x0e, 0xc2 }, 32 }, /* AWS */
    { { 0xfd, 0x20, 0x00, 0xce }, 32 }, /* Google Cloud */
};

/* The blocks whose last four bytes are an IPv4 address: mapped, and NAT64. */
static const struct block carrying_ipv4[] = { { { [10] = 0xff, 0xff }, 96 },
                                              { { 0x00, 0x64, 0xff, 0x9b }, 96 } };

static bool is_in(const uint8_t *address, const struct block *blocks, size_t count)
{
    for (const struct block *block = blocks; block < blocks + count; block++) {
        const unsigned whole = block->bits / CHAR_BIT, rest = block->bits % CHAR_BIT;

        if (memcmp(address, block->prefix, whole) == 0 &&
            (rest == 0 || (address[whole] ^ block->prefix[whole]) >> (CHAR_BIT - rest) == 0))
            return true;
    }
    return false;
}

bool names_is_special(const uint8_t address[16])
{
    return is_in(address, carrying_ipv4, COUNT_OF(carrying_ipv4))
               ? is_in(address + MAPPED_BYTES, special_ipv4, COUNT_OF(special_ipv4))
               : is_in(address, special_ipv6, COUNT_OF(special_ipv6));
}

char *names_fold(char *name)
{
    for (char *at = name; *at; at++)
        *at = (char)(*at == '.' && !at[1] ? '\0' : tolower((unsigned char)*at));
    return name;
}

bool names_match(const struct name_rule *rule, const char *name)
{
    const size_t length = strlen(name), suffix = strlen(rule->name);

    if (!rule->is_wildcard)
        return suffix == 0 || strcmp(name, rule->name) == 0;
    return length > suffix + 1 && name[length - suffix - 1] == '.' &&
           strcmp(name + length - suffix, rule->name) == 0;
}

static int compare_rules(const void *left_item, const void *right_item)
{
    const struct name_rule *left = left_item, *right = right_item;

    return strcmp(left->name, right->name) ?: left->is_wildcard - right->is_wildcard ?: left->denies - right->denies ?: left->ports.low - right->ports.low ?: left->ports.high - right->ports.high;
}

bool names_are_among(struct arena *arena, const struct name_rules *some,
                     const struct name_rules *all, bool denies)
{
    struct name_rule *sorted = arena_alloc(arena, (all->count + 1) * sizeof(*sorted));

    for (size_t i = 0; i < all->count; i++)
        sorted[i] = all->items[i];
    qsort(sorted, all->count, sizeof(*sorted), compare_rules);
    for (const struct name_rule *rule = some->items; rule < some->items + some->count; rule++)
        if (rule->denies == denies &&
            !bsearch(rule, sorted, all->count, sizeof(*sorted), compare_rules))
            return false;
    return true;
}

enum role { ROLE_ALLOWS, ROLE_DENIES, ROLE_ALLOWS_ALL, ROLE_DENIES_ALL, ROLES };

/* Where a rule's ports start or end. */
struct edge {
    unsigned port;
    enum role role;
    int change;
};

static enum role role_of(const struct name_rule *rule)
{
    return (rule->name[0] ? ROLE_ALLOWS : ROLE_ALLOWS_ALL) + rule->denies;
}

static int compare_edges(const void *left, const void *right)
{
    return (int)((const struct edge *)left)->port - (int)((const struct edge *)right)->port;
}

static void open_ports(struct arena *arena, struct name_verdict *verdict, unsigned low,
                       unsigned high)
{
    if (verdict->open_count > 0 && verdict->opens[verdict->open_count - 1].high + 1U == low)
        verdict->opens[verdict->open_count - 1].high = (uint16_t)high;
    else
        ARENA_APPEND(arena, verdict->opens, verdict->open_count,
                     (struct name_ports){ (uint16_t)low, (uint16_t)high });
}

/* Goes up the ports, keeping count of the rules that cover each. */
static struct name_verdict sweep(struct arena *arena, const struct edge *edges, size_t count)
{
    struct name_verdict verdict = { 0 };
    int covering[ROLES] = { 0 };

    for (size_t i = 0; i + 1 < count; i++) {
        covering[edges[i].role] += edges[i].change;
        if (edges[i].port == edges[i + 1].port || covering[ROLE_DENIES_ALL])
            continue;
        if (covering[ROLE_DENIES] && covering[ROLE_ALLOWS_ALL])
            return (struct name_verdict){ 0 };
        if (covering[ROLE_DENIES])
            continue;
        verdict.is_allowed |= covering[ROLE_ALLOWS] || covering[ROLE_ALLOWS_ALL];
        if (covering[ROLE_ALLOWS])
            open_ports(arena, &verdict, edges[i].port, edges[i + 1].port - 1);
    }
    return verdict;
}

static struct name_verdict judge_within(struct arena *arena, const struct name_rules *rules,
                                        const char *name, struct name_ports ports)
{
    uint32_t labels[ROLES] = { 0 };
    struct edge *edges = NULL;
    size_t count = 0;

    for (const struct name_rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        const enum role role = role_of(rule);

        if (rule->ports.low > ports.high || rule->ports.high < ports.low ||
            !names_match(rule, name))
            continue;
        labels[role] = labels[role] ?: rule->label;
        ARENA_APPEND(
            arena, edges, count,
            (struct edge){ rule->ports.low > ports.low ? rule->ports.low : ports.low, role, 1 });
        ARENA_APPEND(
            arena, edges, count,
            (struct edge){ (rule->ports.high < ports.high ? rule->ports.high : ports.high) + 1U,
                           role, -1 });
    }
    if (count > 0)
        qsort(edges, count, sizeof(*edges), compare_edges);

    struct name_verdict verdict = sweep(arena, edges, count);
    const uint32_t allower = labels[ROLE_ALLOWS] ?: labels[ROLE_ALLOWS_ALL];

    /* `deny: ["*:25"]` is not why a name that nothing allows is refused. */
    verdict.label = verdict.is_allowed ? allower : labels[ROLE_DENIES] ?: allower ? labels[ROLE_DENIES_ALL] : 0;
    return verdict;
}

struct name_verdict names_judge(struct arena *arena, const struct name_rules *rules,
                                const char *name)
{
    return judge_within(arena, rules, name, (struct name_ports){ 1, UINT16_MAX });
}

struct name_verdict names_judge_chain(struct arena *arena, const struct name_rules *rules,
                                      const char *name, char *const *aliases, size_t alias_count)
{
    struct name_rules applying = { 0 };

    for (const struct name_rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        bool applies = names_match(rule, name);

        for (size_t i = 0; !applies && rule->denies && i < alias_count; i++)
            applies = names_match(rule, aliases[i]);
        if (applies)
            ARENA_APPEND(arena, applying.items, applying.count,
                         (struct name_rule){ rule->name[0] ? name : "", false, rule->denies,
                                             rule->ports, rule->label });
    }
    return names_judge(arena, &applying, name);
}

struct name_verdict names_judge_port(struct arena *arena, const struct name_rules *rules,
                                     const char *name, uint16_t port)
{
    const struct name_verdict whole = names_judge(arena, rules, name);

    return whole.is_allowed ? judge_within(arena, rules, name, (struct name_ports){ port, port })
                            : whole;
}
