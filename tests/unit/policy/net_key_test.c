/* tests/unit/policy/net_key_test.c: tables of network entries against plain arithmetic. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/automaton.h"
#include "policy/net_key.h"

enum {
    ROUNDS = 200,
    ENTRIES = 5,
    PROBES = 200,
    CROWD = 10000,
};

static const uint8_t mapped[12] = { [10] = 0xff, [11] = 0xff };

static unsigned below(unsigned short *random, unsigned limit)
{
    return (unsigned)nrand48(random) % limit;
}

static uint16_t random_port(unsigned short *random)
{
    static const uint16_t edges[] = { 1, 15, 16, 255, 256, 443, 4095, 4096, 65534, 65535 };

    return below(random, 2) ? edges[below(random, COUNT_OF(edges))] : 1 + below(random, UINT16_MAX);
}

static struct policy_net random_host(unsigned short *random)
{
    struct policy_net entry = { POLICY_NET_ADDRESS, .prefix_bits = 128, .port_low = 1,
                                .port_high = UINT16_MAX };

    for (size_t i = 0; i < sizeof(entry.address); i++)
        entry.address[i] = below(random, 256);
    if (below(random, 2))
        memcpy(entry.address, mapped, sizeof(mapped));
    return entry;
}

static struct policy_net random_entry(unsigned short *random)
{
    struct policy_net entry = random_host(random);
    const uint16_t one = random_port(random);
    const uint16_t other = below(random, 3) ? random_port(random) : one;

    if (below(random, 4) == 0)
        entry.kind = below(random, 2) ? POLICY_NET_ANY : POLICY_NET_PORT;
    entry.prefix_bits -= below(random, 3) ? below(random, 34) : below(random, 129);
    if (below(random, 3)) {
        entry.port_low = one < other ? one : other;
        entry.port_high = one < other ? other : one;
    }
    return entry;
}

static bool covers(const struct policy_net *entry, const uint8_t *address, uint16_t port,
                   bool is_listen)
{
    if (port < entry->port_low || port > entry->port_high ||
        is_listen != (entry->kind == POLICY_NET_PORT))
        return false;
    if (entry->kind != POLICY_NET_ADDRESS)
        return true;
    for (unsigned bit = 0; bit < entry->prefix_bits; bit++) {
        if ((address[bit / 8] ^ entry->address[bit / 8]) & (0x80 >> bit % 8))
            return false;
    }
    return entry->prefix_bits >= 96 || memcmp(address, mapped, sizeof(mapped)) != 0;
}

/* The first `denied` entries deny. Labels count from 1. */
static struct table build(struct arena *arena, const struct policy_net *entries, size_t count,
                          size_t denied)
{
    struct rule_layer layer = { 0 };
    struct automaton automaton;
    const struct rule *culprit;
    struct error err;

    for (size_t i = 0; i < count; i++) {
        const struct policy_words patterns = net_key_patterns(arena, &entries[i]);

        for (size_t j = 0; j < patterns.count; j++)
            ARENA_APPEND(arena, layer.rules, layer.count,
                         (struct rule){ i < denied ? RULE_NET_DENY : RULE_NET_ALLOW,
                                        patterns.items[j], .label = i + 1 });
    }
    assert_int_equal(automaton_build(arena, &layer, 1, &automaton, &culprit, &err), 0);
    return automaton.table;
}

/* Probes at the edges of an entry: a bit of its address changed, and a port beside its ends. */
static void probe(struct arena *arena, const struct table *table, const struct policy_net *entries,
                  unsigned short *random)
{
    struct policy_net near = entries[below(random, ENTRIES)];
    const unsigned bit =
        below(random, 2) ? below(random, 128) : (near.prefix_bits + 127 + below(random, 2)) % 128;
    const uint16_t edge =
        (below(random, 2) ? near.port_low : near.port_high) + below(random, 3) - 1;
    const uint16_t port = edge && below(random, 3) ? edge : random_port(random);
    const bool is_listen = below(random, 6) == 0;
    size_t first = 0;

    near.address[bit / 8] ^= below(random, 2) << (7 - bit % 8);
    while (first < ENTRIES && !covers(&entries[first], near.address, port, is_listen))
        first++;

    const char *key = net_key_of(arena, near.address, port);
    const struct table_verdict verdict =
        table_judge(table, is_listen ? arena_printf(arena, "l%s", strchr(key, ':') + 1) : key);
    assert_int_equal(verdict.rule[TABLE_NET], first < ENTRIES ? first + 1 : 0);
    assert_int_equal(verdict.rights & ~TABLE_FINAL,
                     first > 0 && first < ENTRIES ? TABLE_BIT(TABLE_NET) : 0);
}

static void entries_cover_what_arithmetic_says(void **state)
{
    unsigned short random[3] = { 1, 2, 3 };

    (void)state;
    for (unsigned round = 0; round < ROUNDS; round++) {
        SCOPED(arena_release) struct arena arena = { 0 };
        struct policy_net entries[ENTRIES];

        for (size_t i = 0; i < ENTRIES; i++) {
            entries[i] = random_entry(random);
            if (i > 0 && below(random, 2))
                memcpy(entries[i].address, entries[i - 1].address, 15);
        }

        const struct table table = build(&arena, entries, ENTRIES, 1);
        for (unsigned i = 0; i < PROBES; i++)
            probe(&arena, &table, entries, random);
    }
}

static void keys_are_spelled_as_the_kernel_spells_them(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };

    (void)state;
    assert_string_equal(net_key_of(&arena, (uint8_t[16]){ [10] = 255, 255, 10, 1, 2, 255 }, 443),
                        "4akabacpp:abll");
    assert_string_equal(net_key_of(&arena, (uint8_t[16]){ 0xfd, [15] = 1 }, 0),
                        "6pnaaaaaaaaaaaaaaaaaaaaaaaaaaaaab:aaaa");
}

static void ten_thousand_hosts_fit(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct policy_net *entries = arena_alloc(&arena, CROWD * sizeof(*entries));
    unsigned short random[3] = { 4, 5, 6 };

    (void)state;
    for (size_t i = 0; i < CROWD; i++)
        entries[i] = random_host(random);

    const struct table table = build(&arena, entries, CROWD, 0);
    for (size_t i = 0; i < CROWD; i++)
        assert_int_equal(
            table_judge(&table, net_key_of(&arena, entries[i].address, 80)).rule[TABLE_NET], i + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_spelled_as_the_kernel_spells_them),
        cmocka_unit_test(entries_cover_what_arithmetic_says),
        cmocka_unit_test(ten_thousand_hosts_fit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
