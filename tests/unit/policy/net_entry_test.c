/* tests/unit/policy/net_entry_test.c: what each spelling of a destination means, or its fix. */
#include "policy/net_entry.h"

#include <arpa/inet.h>

#include "base/arena.h"
#include "base/error.h"
#include "tests/unit/policy/named_rows.h"

struct row {
    const char *text, *outcome;
};

static const struct row destinations[] = {
    { "*", "any 1-65535" },
    { "*:443", "any 443-443" },
    { "10.0.0.1", "::ffff:10.0.0.1/128 1-65535" },
    { "10.1.0.0/16:5432", "::ffff:10.1.0.0/112 5432-5432" },
    { "0.0.0.0/0", "::ffff:0.0.0.0/96 1-65535" },
    { "::ffff:10.0.0.1", "::ffff:10.0.0.1/128 1-65535" },
    { "[::ffff:10.0.0.0]/104:1", "::ffff:10.0.0.0/104 1-1" },
    { "::1", "::1/128 1-65535" },
    { "::/0", "::/0 1-65535" },
    { "[FD00::1]:8000-8100", "fd00::1/128 8000-8100" },
    { "[fd00::/8]:53", "fd00::/8 53-53" },
    { "fd00::/8:53", "fd00::/8 53-53" },
    { "API.Example.com.:443", "name api.example.com 443-443" },
    { "*.example.com", "wildcard example.com 1-65535" },
    { "localhost:65535", "name localhost 65535-65535" },
    { "1.example.com", "name 1.example.com 1-65535" },
    { "_a.xn--bcher-kva.example", "name _a.xn--bcher-kva.example 1-65535" },
    { "unix:~/a b", "unix ~/a b 1-65535" },
    { "unix:", "...unix:/run/app.sock" },
    { "/run/a.sock", "...write unix:/run/a.sock" },
    { "https://example.com/v1", "...write \"example.com:443\"" },
    { "http://me:secret@example.com:81/",
      "a rule takes a host and a port, not a URL; write \"example.com:81\"" },
    { "example.com/v1", "...write example.com" },
    { "*example.com", "...write \"*.example.com\"..." },
    { ".example.com:443", "...write \"*.example.com:443\"..." },
    { "api.*.example.org", "...write \"*.example.org\"..." },
    { "*.", "...not a valid wildcard..." },
    { "10.1.2.3/16:80", "...write 10.1.0.0/16:80 for the block, or 10.1.2.3:80 for..." },
    { "[fd00::1]/64:80", "...write [fd00::]/64:80 for..." },
    { "10.0.0.0/33", "...from 0 to 32..." },
    { "10.0.0.0/", "...not a prefix length..." },
    { "10.0.0.0/255.0.0.0", "...not a prefix length..." },
    { "::/129", "...from 0 to 128..." },
    { "010.0.0.1", "...not an IPv4 address..." },
    { "1.2.3", "...not an IPv4 address..." },
    { "0x7f.1", "...not an IPv4 address..." },
    { "0x7f000001", "...not an IPv4 address..." },
    { "1.2.3.256", "...not an IPv4 address..." },
    { "1.2.3.4.", "...not an IPv4 address..." },
    { "10.0.*.*", "...not an IPv4 address..." },
    { "10.0.0.1-10.0.0.9", "...not an IPv4 address..." },
    { "fe80::1%eth0", "...not an IPv6 address..." },
    { "::ffff:1.2.3.4:80", "...\"[fd00::1]:443\"..." },
    { "[10.0.0.1]:80", "...brackets go only..." },
    { "[::1", "...brackets go only..." },
    { "a.com:", "...not a port...write a.com:443..." },
    { "a.com:0", "...not a port...write a.com:443..." },
    { "a.com:65536", "...not a port...write a.com:443..." },
    { "a.com:0443", "...not a port...write a.com:443..." },
    { "a.com:https", "...not a port...write a.com:443..." },
    { "a.com:*", "...not a port...write a.com:443..." },
    { "a.com:1-", "...not a port...write a.com:443..." },
    { "a.com:+1", "...not a port...write a.com:443..." },
    { "a.com:90-80", "...write 80-90" },
    { "443", "...\"*:443\"..." },
    { ":443", "...\"*:443\"..." },
    { "a.com:80,443", "...not one destination..." },
    { "a.com ", "...ends with a space..." },
    { "b\u00fccher.example", "name xn--bcher-kva.example 1-65535" },
    { "a..com", "...not a host name..." },
    { "-a.com", "...not a host name..." },
    { "me@a.com", "...cannot hold '@'..." },
    { "all", "...write \"*\"..." },
};

static const struct row listeners[] = {
    { "3000", "port 3000-3000" },
    { "8000-8100", "port 8000-8100" },
    { "0.0.0.0:80", "...with no address..." },
    { "0", "...not a port..." },
};

static const char *describe(struct arena *arena, const struct policy_net *net)
{
    static const char *const kinds[] = { [POLICY_NET_ANY] = "any",
                                         [POLICY_NET_NAME] = "name ",
                                         [POLICY_NET_UNIX] = "unix ",
                                         [POLICY_NET_PORT] = "port" };
    char address[INET6_ADDRSTRLEN];

    if (net->kind == POLICY_NET_ADDRESS)
        return arena_printf(arena, "%s/%u %u-%u",
                            inet_ntop(AF_INET6, net->address, address, sizeof(address)),
                            net->prefix_bits, net->port_low, net->port_high);
    return arena_printf(arena, "%s%s %u-%u", net->is_wildcard ? "wildcard " : kinds[net->kind],
                        net->name ? net->name : "", net->port_low, net->port_high);
}

static void check(const struct row *row, __typeof__(net_entry_parse) *parse)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct policy_net net = { 0 };
    struct error err = { 0 };

    assert_like(parse(&arena, row->text, &net, &err) == 0 ? describe(&arena, &net) : err.text,
                row->outcome);
}

static void check_destination(void **state)
{
    check(*state, net_entry_parse);
}

static void check_listener(void **state)
{
    check(*state, net_entry_parse_listen);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(destinations) + COUNT_OF(listeners)];

    NAME_ROWS(tests, destinations, text, check_destination);
    NAME_ROWS(tests + COUNT_OF(destinations), listeners, text, check_listener);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
