/* policy/diff/endpoints.c: the addresses, ports and sockets that a change opens in the table. */
#include <arpa/inet.h>
#include <limits.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/diff/comparison.h"
#include "policy/diff/product.h"
#include "policy/net_key.h"

#define DIGITS4 "[a-p][a-p][a-p][a-p]"
#define DIGITS8 DIGITS4 DIGITS4
#define IPV4(a, b, c, d)                                                                           \
    {                                                                                              \
        [10] = 0xff, 0xff, a, b, c, d                                                              \
    }

enum { KIND_ANSWER = 2, ADDRESS_BYTES = 16, MAPPED_BYTES = 12, DEVICE_DIGITS = 8 };

/* The forms of bpf/shared.h. The first two are addresses. */
static const char *const forms[] = {
    "4" DIGITS8 ":" DIGITS4,
    "6" DIGITS8 DIGITS8 DIGITS8 DIGITS8 ":" DIGITS4,
    "l" DIGITS4,
    "u" DIGITS8 "/**/*:",
};

/* No hook asks about these: 0.0.0.0 and :: are judged as loopback, and ::ffff:0:0/96 as IPv4. */
static const char *const never_asked[] = {
    "4aaaaaaaa*", "6aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa*", "6aaaaaaaaaaaaaaaaaaaapppp*", "laaaa",
    "[46l]*/*",
};

struct search {
    struct comparison *comparison;
    struct product product;
};

static void leave_out_ports(struct arena *arena, struct rule_layer *layer, unsigned low,
                            unsigned high)
{
    const struct policy_net entry = { POLICY_NET_ANY, .port_low = (uint16_t)low,
                                      .port_high = (uint16_t)high };
    const struct policy_words patterns = net_key_patterns(arena, &entry);

    for (size_t i = 0; i < patterns.count; i++)
        product_add_rule(arena, layer, RULE_NET_DENY, patterns.items[i], 1);
}

/* With `next_port`, just the addresses, and only at those ports. */
static int build_keys(struct arena *arena, const uint32_t *next_port, struct table *out,
                      struct error *err)
{
    struct rule_layer layer = { 0 };

    for (size_t i = 0; i < (next_port ? 2 : COUNT_OF(forms)); i++)
        product_add_rule(arena, &layer, RULE_NET_ALLOW, forms[i], 1);
    for (size_t i = 0; i < COUNT_OF(never_asked); i++)
        product_add_rule(arena, &layer, RULE_NET_DENY, never_asked[i], 1);
    leave_out_ports(arena, &layer, 0, 0);
    leave_out_ports(arena, &layer, DNS_PORT, DNS_PORT);
    for (uint32_t port = 1; next_port && port < HOSTNAMES_NO_PORT; port = next_port[port] + 1)
        if (next_port[port] > port)
            leave_out_ports(arena, &layer, port, next_port[port] - 1);
    return product_build(arena, &layer, out, err);
}

static void try_instead(struct arena *arena, const struct product *product, const char *key,
                        struct policy_net *best, const uint8_t *address, uint16_t port)
{
    if (!product_is_alike(product, key, net_key_of(arena, address, port)))
        return;
    memmove(best->address, address, ADDRESS_BYTES);
    best->port_low = port;
}

/* The first key found is the lowest, such as 10.0.0.0:1. The last that is alike wins here. */
static const char *example_of_address(struct arena *arena, const struct product *product,
                                      const char *key)
{
    static const uint16_t ports[] = { 8080, 22, 80, 443 };
    static const uint8_t addresses[][ADDRESS_BYTES] = {
        { 0x20, 0x01, 0x0d, 0xb8, [15] = 1 },
        IPV4(198, 51, 100, 1),
        IPV4(192, 0, 2, 1),
    };
    struct policy_net best = net_key_parse(key), first_host = best;
    char text[INET6_ADDRSTRLEN];

    first_host.address[ADDRESS_BYTES - 1] |= 1;
    try_instead(arena, product, key, &best, first_host.address, best.port_low);
    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        try_instead(arena, product, key, &best, addresses[i], best.port_low);
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        try_instead(arena, product, key, &best, best.address, ports[i]);
    if (net_key_of(arena, best.address, best.port_low)[0] == TABLE_KEY_IPV6)
        return arena_printf(arena, "[%s]:%u", inet_ntop(AF_INET6, best.address, text, sizeof(text)),
                            best.port_low);
    return arena_printf(arena, "%s:%u",
                        inet_ntop(AF_INET, best.address + MAPPED_BYTES, text, sizeof(text)),
                        best.port_low);
}

static struct diff_change describe(const struct search *search, const struct product_walk *walk,
                                   const struct product_verdicts *verdicts)
{
    const struct comparison *comparison = search->comparison;
    struct arena *arena = comparison->arena;
    const char *key = product_key(arena, walk);
    struct diff_change change = {
        .area = DIFF_NETWORK,
        .what = "connect",
        .stricter = comparison->from->compiled->labels[verdicts->of[PRODUCT_FROM].rule[TABLE_NET]],
        .looser = comparison->to->compiled->labels[verdicts->of[PRODUCT_TO].rule[TABLE_NET]],
    };

    if (key[0] == TABLE_KEY_LISTEN) {
        change.what = "listen";
        change.example = arena_printf(arena, "%u", net_key_parse(key).port_low);
        change.ops = 1U << EXPLAIN_LISTEN;
    } else if (key[0] == TABLE_KEY_UNIX) {
        key += 1 + DEVICE_DIGITS;
        change.example = arena_printf(arena, "unix:%.*s", (int)strlen(key) - 1, key);
        change.remark = "by its path on its own file system";
    } else {
        change.example = example_of_address(arena, &search->product, key);
        change.ops = 1U << EXPLAIN_CONNECT;
    }
    return change;
}

static bool visit_allowed(void *context, const struct product_walk *walk,
                          const struct product_verdicts *verdicts)
{
    struct search *search = context;
    const struct table_verdict *from = &verdicts->of[PRODUCT_FROM], *to = &verdicts->of[PRODUCT_TO];

    if (table_allows(to, TABLE_NET) && !table_allows(from, TABLE_NET) &&
        comparison_is_first(search->comparison, DIFF_NETWORK, 0, from->rule[TABLE_NET],
                            to->rule[TABLE_NET]))
        comparison_add(search->comparison, describe(search, walk, verdicts));
    return search->comparison->changes.count <= COMPARISON_MAX_CHANGES;
}

/* Whether no answer could open any of a block. These are narrow enough that one with both ends
 * among the special addresses lies wholly within them. */
static bool is_all_special(const struct policy_net *entry)
{
    enum { FIRST_LOCAL_IPV6 = 0xfd };
    const unsigned widest = entry->address[0] >= FIRST_LOCAL_IPV6 ? 1 : MAPPED_BYTES + 1;
    uint8_t last[ADDRESS_BYTES];

    memcpy(last, entry->address, sizeof(last));
    for (unsigned bit = entry->prefix_bits; bit < ADDRESS_BYTES * CHAR_BIT; bit++)
        last[bit / CHAR_BIT] |= 1U << (CHAR_BIT - 1 - bit % CHAR_BIT);
    return entry->prefix_bits >= widest * CHAR_BIT && names_is_special(entry->address) &&
           names_is_special(last);
}

/* A deny of a name, or of "*", has been compared as one. */
static bool holds_answers_back(const struct policy *policy, const struct compile_label *label)
{
    for (size_t i = 0; i < policy->net_deny.count; i++) {
        const struct policy_net *entry = &policy->net_deny.items[i];

        if (entry->written == label->written)
            return entry->kind == POLICY_NET_ADDRESS && !is_all_special(entry);
    }
    return false;
}

/* An address that no rule covers is opened by an allowed name's answer. A denied one is not. */
static bool visit_undenied(void *context, const struct product_walk *walk,
                           const struct product_verdicts *verdicts)
{
    struct search *search = context;
    const struct diff_side *side = search->comparison->from;
    const struct table_verdict *from = &verdicts->of[PRODUCT_FROM], *to = &verdicts->of[PRODUCT_TO];

    if (table_allows(from, TABLE_NET) || !from->rule[TABLE_NET] || to->rule[TABLE_NET] ||
        !comparison_is_first(search->comparison, DIFF_NETWORK, KIND_ANSWER, from->rule[TABLE_NET],
                             0) ||
        !holds_answers_back(side->policy, &side->compiled->labels[from->rule[TABLE_NET]]))
        return true;

    struct diff_change change = describe(search, walk, verdicts);

    change.ops = 0;
    change.is_uncertain = true;
    change.remark = "by way of an allowed name that resolves to it";
    comparison_add(search->comparison, change);
    return true;
}

int endpoints_compare(struct comparison *comparison, struct error *err)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const uint32_t *next_port = hostnames_next_ports(&scratch, comparison->to, false);
    struct search search = {
        comparison,
        { { comparison->from->compiled->table, comparison->to->compiled->table },
          "addresses",
          .visit = visit_allowed,
          .context = &search },
    };
    struct table *keys = &search.product.tables[PRODUCT_KEYS];

    if (build_keys(&scratch, NULL, keys, err) < 0 || product_walk(&search.product, err) < 0)
        return error_result(err);
    if (next_port[1] == HOSTNAMES_NO_PORT)
        return 0;
    search.product.visit = visit_undenied;
    search.product.sees_refusals = true;
    return build_keys(&scratch, next_port, keys, err) ?: product_walk(&search.product, err);
}
