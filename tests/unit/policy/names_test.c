/* tests/unit/policy/names_test.c: which names resolve, the ports they open, and special
 * addresses. */
#include <arpa/inet.h>

#include "base/arena.h"
#include "policy/names.h"
#include "tests/unit/policy/named_rows.h"

#define ALL                                                                                        \
    {                                                                                              \
        1, UINT16_MAX                                                                              \
    }

static struct name_rule rules[] = {
    { "api.example.com", false, false, { 443, 443 }, 1, 0 },
    { "api.example.com", false, false, { 444, 450 }, 2, 0 },
    { "github.com", true, false, ALL, 3, 0 },
    { "gist.github.com", false, true, ALL, 4, 0 },
    { "ssh.github.com", false, true, { 22, 22 }, 5, 0 },
    { "", false, true, { 25, 25 }, 6, 0 },
    { "mail.example.com", false, false, { 25, 25 }, 7, 0 },
};

static struct name_rule starred[] = {
    { "", false, false, { 443, 443 }, 1, 0 },
    { "a.example.com", false, true, { 443, 443 }, 2, 0 },
    { "b.example.com", false, true, { 22, 22 }, 3, 0 },
    { "c.example.com", false, false, { 80, 80 }, 4, 0 },
};

static const struct row {
    const char *name;
    bool has_star;
    const char *outcome; /* the verdict, the label, and the ports opened */
} rows[] = {
    { "api.example.com", false, "allow 1 443-450" },
    { "x.api.example.com", false, "deny 0" },
    { "example.com", false, "deny 0" },
    { "a.b.github.com", false, "allow 3 1-24 26-65535" },
    { "github.com", false, "deny 0" },
    { "evilgithub.com", false, "deny 0" },
    { "evil\\046github.com", false, "deny 0" },
    { "gist.github.com", false, "deny 4" },
    { "x.gist.github.com", false, "allow 3 1-24 26-65535" },
    { "ssh.github.com", false, "allow 3 1-21 23-24 26-65535" },
    { "mail.example.com", false, "deny 6" },
    { "anything.test", true, "allow 1" },
    { "a.example.com", true, "deny 2" },
    { "b.example.com", true, "allow 1" },
    { "c.example.com", true, "allow 4 80-80" },
};

static void check_row(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct row *row = *state;
    const struct name_rules list = row->has_star
                                       ? (struct name_rules){ starred, COUNT_OF(starred), 0 }
                                       : (struct name_rules){ rules, COUNT_OF(rules), 0 };
    const struct name_verdict verdict = names_judge(&arena, &list, row->name);
    const char *outcome =
        arena_printf(&arena, "%s %u", verdict.is_allowed ? "allow" : "deny", verdict.label);

    for (size_t i = 0; i < verdict.open_count; i++)
        outcome =
            arena_printf(&arena, "%s %u-%u", outcome, verdict.opens[i].low, verdict.opens[i].high);
    assert_string_equal(outcome, row->outcome);
}

static bool covers(struct name_ports ports, unsigned port)
{
    return port >= ports.low && port <= ports.high;
}

enum { RULES = 8, PORTS = 12 };

/* Whether every layer but those left out allows the port, and whether any of them does by name. */
static bool all_allow(const struct name_rules *list, uint32_t layers, uint32_t left_out,
                      unsigned port, bool *out_is_named)
{
    bool all = true;

    *out_is_named = false;
    for (uint32_t layer = 0; layer < layers; layer++) {
        bool allowed = false, denied = false;

        if (left_out & 1U << layer)
            continue;
        for (const struct name_rule *rule = list->items; rule < list->items + list->count; rule++) {
            if (rule->layer != layer || !covers(rule->ports, port))
                continue;
            *(rule->denies ? &denied : &allowed) = true;
            *out_is_named |= !rule->denies && rule->name[0];
        }
        all &= allowed && !denied;
    }
    return all;
}

static void check_ports(struct arena *arena, const struct name_rules *judged,
                        const struct name_rules *list, uint32_t layers, uint32_t left_out)
{
    const struct name_verdict verdict = names_judge(arena, judged, "a.test");

    for (unsigned port = 1; port < 2 * PORTS; port++) {
        bool is_named = false, opened = false;
        const bool allowed = all_allow(list, layers, left_out, port, &is_named);

        for (size_t i = 0; i < verdict.open_count; i++)
            opened |= covers(verdict.opens[i], port);
        assert_int_equal(opened, allowed && is_named);
        assert_int_equal(names_judge_port(arena, judged, "a.test", port).is_allowed, allowed);
    }
}

static void ports_match_plain_counting(void **state)
{
    enum { ROUNDS = 4000 };
    unsigned seed = 1;

    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        SCOPED(arena_release) struct arena arena = { 0 };
        const uint32_t layers = 1 + rand_r(&seed) % 3;
        struct name_rules list = { .audited_layers = rand_r(&seed) % (1U << layers) };
        /* A layer has either stars or named denies, since the two together refuse the name. */
        const uint32_t starred_layers = rand_r(&seed);

        for (uint32_t i = 0; i < RULES; i++) {
            const uint16_t low = 1 + rand_r(&seed) % PORTS;
            const uint32_t layer = rand_r(&seed) % layers;
            const bool denies = rand_r(&seed) % 4 == 0;
            const bool is_star = (starred_layers & 1U << layer) && (denies || rand_r(&seed) % 2);

            ARENA_APPEND(&arena, list.items, list.count,
                         (struct name_rule){ is_star ? "" : "a.test",
                                             false,
                                             denies,
                                             { low, low + rand_r(&seed) % 8 },
                                             i + 1,
                                             layer });
        }
        for (uint32_t layer = 1; layer < layers; layer++)
            ARENA_APPEND(&arena, list.items, list.count,
                         (struct name_rule){ "", .label = RULES + layer, .layer = layer });

        const struct name_rules enforced = names_enforced(&arena, &list);

        check_ports(&arena, &list, &list, layers, 0);
        check_ports(&arena, &enforced, &list, layers, list.audited_layers);
    }
}

static const struct address_row {
    const char *text;
    bool is_special;
} addresses[] = {
    { "::ffff:127.9.9.9", true },
    { "::ffff:0.0.0.0", true },
    { "::ffff:169.254.169.254", true },
    { "::ffff:100.100.100.200", true },
    { "::ffff:168.63.129.16", true },
    { "::ffff:255.255.255.255", true },
    { "::1", true },
    { "::", true },
    { "febf::1", true },
    { "fd00:ec2::254", true },
    { "64:ff9b::169.254.169.254", true },
    { "::ffff:169.253.0.1", false },
    { "::ffff:10.0.0.1", false },
    { "::ffff:100.100.100.201", false },
    { "::ffff:223.255.255.255", false },
    { "fec0::1", false },
    { "fd00::1", false },
    { "64:ff9b::192.0.2.1", false },
};

static void check_address(void **state)
{
    const struct address_row *row = *state;
    uint8_t address[16];

    assert_int_equal(inet_pton(AF_INET6, row->text, address), 1);
    assert_int_equal(names_is_special(address), row->is_special);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows) + COUNT_OF(addresses) + 1];

    NAME_ROWS(tests, rows, name, check_row);
    NAME_ROWS(tests + COUNT_OF(rows), addresses, text, check_address);
    tests[COUNT_OF(tests) - 1] = (struct CMUnitTest)cmocka_unit_test(ports_match_plain_counting);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
