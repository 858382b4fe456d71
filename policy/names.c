/* policy/names.c: which host names may be looked up, and which ports their answers open. */
#include "policy/names.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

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

    return strcmp(left->name, right->name) ?: left->is_wildcard - right->is_wildcard ?: left->denies - right->denies ?: left->ports.low - right->ports.low ?: left->ports.high - right->ports.high ?: left->denies ? 0 : (int)left->layer - (int)right->layer;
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

struct port_list {
    struct name_ports *items; /* in order and apart */
    size_t count;
};

/* One layer's. */
struct consent {
    struct port_list named, all; /* the second with what "*" allows */
    struct port_list starred,
        clashing; /* the second is those of the first that the name is denied */
    uint32_t label, lack_label, deny_label;
    bool exists;
};

static void add_ports(struct arena *arena, struct port_list *list, unsigned low, unsigned high)
{
    if (list->count > 0 && list->items[list->count - 1].high + 1U == low)
        list->items[list->count - 1].high = (uint16_t)high;
    else
        ARENA_APPEND(arena, list->items, list->count,
                     (struct name_ports){ (uint16_t)low, (uint16_t)high });
}

static struct port_list in_both(struct arena *arena, struct port_list one, struct port_list other)
{
    struct port_list both = { 0 };

    for (size_t i = 0, j = 0; i < one.count && j < other.count;) {
        const unsigned low = MAX(one.items[i].low, other.items[j].low),
                       high = MIN(one.items[i].high, other.items[j].high);

        if (low <= high)
            add_ports(arena, &both, low, high);
        i += one.items[i].high == high;
        j += other.items[j].high == high;
    }
    return both;
}

static struct port_list all_but(struct arena *arena, struct port_list list)
{
    struct port_list rest = { 0 };
    unsigned next = 1;

    for (size_t i = 0; i < list.count; next = list.items[i++].high + 1U)
        if (list.items[i].low > next)
            add_ports(arena, &rest, next, list.items[i].low - 1U);
    if (next <= UINT16_MAX)
        add_ports(arena, &rest, next, UINT16_MAX);
    return rest;
}

/* Goes up the ports, keeping count of the rules that cover each. */
static void sweep(struct arena *arena, const struct edge *edges, size_t count,
                  struct consent *consent)
{
    int covering[ROLES] = { 0 };

    for (size_t i = 0; i + 1 < count; i++) {
        covering[edges[i].role] += edges[i].change;
        if (edges[i].port == edges[i + 1].port || covering[ROLE_DENIES_ALL])
            continue;
        if (covering[ROLE_ALLOWS_ALL])
            add_ports(arena, &consent->starred, edges[i].port, edges[i + 1].port - 1);
        if (covering[ROLE_DENIES] && covering[ROLE_ALLOWS_ALL])
            add_ports(arena, &consent->clashing, edges[i].port, edges[i + 1].port - 1);
        if (covering[ROLE_DENIES])
            continue;
        if (covering[ROLE_ALLOWS] || covering[ROLE_ALLOWS_ALL])
            add_ports(arena, &consent->all, edges[i].port, edges[i + 1].port - 1);
        if (covering[ROLE_ALLOWS])
            add_ports(arena, &consent->named, edges[i].port, edges[i + 1].port - 1);
    }
}

static struct consent ask_layer(struct arena *arena, const struct name_rules *rules, uint32_t layer,
                                const char *name, struct name_ports ports)
{
    struct consent consent = { .exists = layer == 0 };
    uint32_t labels[ROLES] = { 0 };
    struct edge *edges = NULL;
    size_t count = 0;

    for (const struct name_rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        const enum role role = role_of(rule);

        if (rule->layer != layer)
            continue;
        consent.exists = true;
        if (rule->ports.high == 0)
            consent.lack_label = rule->label;
        if (rule->ports.low > ports.high || rule->ports.high < ports.low ||
            !names_match(rule, name))
            continue;
        labels[role] = labels[role] ?: rule->label;
        ARENA_APPEND(arena, edges, count,
                     (struct edge){ MAX(rule->ports.low, ports.low), role, 1 });
        ARENA_APPEND(arena, edges, count,
                     (struct edge){ MIN(rule->ports.high, ports.high) + 1U, role, -1 });
    }
    if (count > 0)
        qsort(edges, count, sizeof(*edges), compare_edges);
    sweep(arena, edges, count, &consent);

    const uint32_t allower = labels[ROLE_ALLOWS] ?: labels[ROLE_ALLOWS_ALL];

    consent.deny_label = labels[ROLE_DENIES];
    /* `deny: ["*:25"]` is not why a name that nothing allows is refused. */
    consent.label = consent.all.count ? allower : labels[ROLE_DENIES] ?: allower ? labels[ROLE_DENIES_ALL] : 0;
    return consent;
}

/* A port that every layer opens at every address can be kept from a name only by not resolving it.
 * Returns the label of such a deny, or 0. */
static uint32_t find_clash(struct arena *arena, const struct consent consents[NAMES_MAX_LAYERS])
{
    struct port_list starred = consents[0].starred;

    for (uint32_t layer = 1; layer < NAMES_MAX_LAYERS; layer++)
        if (consents[layer].exists)
            starred = in_both(arena, starred, consents[layer].starred);
    for (uint32_t layer = NAMES_MAX_LAYERS; layer-- > 0;)
        if (in_both(arena, starred, consents[layer].clashing).count > 0)
            return consents[layer].deny_label;
    return 0;
}

/* Blame falls as in rule.h. */
static struct name_verdict judge_within(struct arena *arena, const struct name_rules *rules,
                                        const char *name, struct name_ports ports)
{
    struct consent consents[NAMES_MAX_LAYERS];

    for (uint32_t layer = 0; layer < NAMES_MAX_LAYERS; layer++)
        consents[layer] = ask_layer(arena, rules, layer, name, ports);

    const uint32_t clash = find_clash(arena, consents);
    struct port_list shared = consents[0].all, unnamed = all_but(arena, consents[0].named);
    uint32_t label = consents[0].label;
    bool is_by_rule = shared.count == 0 && label;

    if (clash)
        return (struct name_verdict){ .label = clash };
    for (const struct consent *each = consents + 1; each < consents + NAMES_MAX_LAYERS; each++) {
        const bool was_allowed = shared.count > 0;

        if (!each->exists)
            continue;
        shared = in_both(arena, shared, each->all);
        unnamed = in_both(arena, unnamed, all_but(arena, each->named));
        if (each->all.count == 0 && each->label) {
            label = each->label;
            is_by_rule = true;
        } else if (!is_by_rule && (each->all.count == 0 || (was_allowed && shared.count == 0))) {
            label = each->lack_label;
        }
    }

    const struct port_list opens = in_both(arena, shared, all_but(arena, unnamed));

    return (struct name_verdict){ shared.count > 0, label, opens.items, opens.count };
}

bool names_is_lack(const struct name_rules *rules, uint32_t label)
{
    for (size_t i = 0; label && i < rules->count; i++)
        if (rules->items[i].label == label)
            return rules->items[i].ports.high == 0;
    return label == 0;
}

struct name_rules names_enforced(struct arena *arena, const struct name_rules *rules)
{
    struct name_rules enforced = { 0 };

    if (!rules->audited_layers)
        return *rules;
    if (rules->audited_layers & 1)
        ARENA_APPEND(arena, enforced.items, enforced.count,
                     (struct name_rule){ .name = "", .ports = { 1, UINT16_MAX } });
    for (const struct name_rule *rule = rules->items; rule < rules->items + rules->count; rule++)
        if (rule->layer >= NAMES_MAX_LAYERS || !(rules->audited_layers & 1U << rule->layer))
            ARENA_APPEND(arena, enforced.items, enforced.count, *rule);
    return enforced;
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
                                             rule->ports, rule->label, rule->layer });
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
