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
    { "api.example.com", false, false, { 443, 443 }, 1 },
    { "api.example.com", false, false, { 444, 450 }, 2 },
    { "github.com", true, false, ALL, 3 },
    { "gist.github.com", false, true, ALL, 4 },
    { "ssh.github.com", false, true, { 22, 22 }, 5 },
    { "", false, true, { 25, 25 }, 6 },
    { "mail.example.com", false, false, { 25, 25 }, 7 },
};

static struct name_rule starred[] = {
    { "", false, false, { 443, 443 }, 1 },
    { "a.example.com", false, true, { 443, 443 }, 2 },
    { "b.example.com", false, true, { 22, 22 }, 3 },
    { "c.example.com", false, false, { 80, 80 }, 4 },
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
    const struct name_rules list = row->has_star ? (struct name_rules){ starred, COUNT_OF(starred) }
                                                 : (struct name_rules){ rules, COUNT_OF(rules) };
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

static void ports_match_plain_counting(void **state)
{
    enum { ROUNDS = 2000, RULES = 6, PORTS = 12 };
    unsigned seed = 1;

    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        SCOPED(arena_release) struct arena arena = { 0 };
        struct name_rule random[RULES];
        const struct name_rules list = { random, RULES };

        for (uint32_t i = 0; i < RULES; i++) {
            const uint16_t low = 1 + rand_r(&seed) % PORTS;

            random[i] = (struct name_rule){
                "a.test", false, rand_r(&seed) % 3 == 0, { low, low + rand_r(&seed) % 4 }, i + 1
            };
        }

        const struct name_verdict verdict = names_judge(&arena, &list, "a.test");

        for (unsigned port = 1; port < 2 * PORTS; port++) {
            bool allowed = false, denied = false, opened = false;

            for (size_t i = 0; i < RULES; i++)
                *(random[i].denies ? &denied : &allowed) |= covers(random[i].ports, port);
            for (size_t i = 0; i < verdict.open_count; i++)
                opened |= covers(verdict.opens[i], port);
            assert_int_equal(opened, allowed && !denied);
            assert_int_equal(names_judge_port(&arena, &list, "a.test", port).is_allowed, opened);
        }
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
