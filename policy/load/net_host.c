/* policy/load/net_host.c: read an address, a CIDR block or a host name. */
#include "policy/load/net_host.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <idn2.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"

#define DIGITS "0123456789"

enum {
    IPV6_BITS = 128,
    IPV4_BITS = 32,
    IPV4_OFFSET = 12,
    MAX_NAME = 253,
    MAX_LABEL = 63,
};

static bool read_address(const char *text, uint8_t out[16])
{
    if (strchr(text, ':'))
        return inet_pton(AF_INET6, text, out) == 1;
    out[IPV4_OFFSET - 2] = out[IPV4_OFFSET - 1] = 0xff;
    return inet_pton(AF_INET, text, out + IPV4_OFFSET) == 1;
}

/* Whether there were any. */
static bool clear_host_bits(uint8_t address[16], unsigned prefix_bits)
{
    bool found = false;

    for (unsigned bit = prefix_bits; bit < IPV6_BITS; bit++) {
        const uint8_t mask = 0x80 >> bit % 8;

        found |= (address[bit / 8] & mask) != 0;
        address[bit / 8] &= (uint8_t)~mask;
    }
    return found;
}

static int parse_prefix(const char *address, const char *length, const char *ports,
                        struct policy_net *out, struct error *err)
{
    const bool is_ipv6 = strchr(address, ':') != NULL;
    const unsigned width = is_ipv6 ? IPV6_BITS : IPV4_BITS;
    const unsigned long bits = strtoul(length, NULL, 10);
    char block[INET6_ADDRSTRLEN];

    if (length[0] == '\0' || length[strspn(length, DIGITS)] != '\0' || bits > width ||
        (length[0] == '0' && length[1] != '\0'))
        return error_set(err, EINVAL,
                         "'/%s' is not a prefix length from 0 to %u; write a CIDR block as %s",
                         length, width, is_ipv6 ? "fd00::/8" : "10.1.0.0/16");
    out->prefix_bits = IPV6_BITS - width + (unsigned)bits;
    if (!clear_host_bits(out->address, out->prefix_bits))
        return 0;

    const char *open = is_ipv6 && ports[0] ? "[" : "", *close = open[0] ? "]" : "";
    inet_ntop(is_ipv6 ? AF_INET6 : AF_INET, out->address + (is_ipv6 ? 0 : IPV4_OFFSET), block,
              sizeof(block));
    return error_set(err, EINVAL,
                     "%s/%s has bits set past its prefix; write %s%s%s/%s%s for the block, or "
                     "%s%s%s%s for the one address",
                     address, length, open, block, close, length, ports, open, address, close,
                     ports);
}

static int parse_block(struct arena *arena, const char *host, const char *ports,
                       struct policy_net *out, struct error *err)
{
    char *length = arena_strdup(arena, host);
    const char *address = strsep(&length, "/");

    if (!read_address(address, out->address))
        return error_set(err, EINVAL, "'%s' is not an %s", address,
                         strchr(address, ':')
                             ? "IPv6 address; write it as fd00::1, or with a port as "
                               "\"[fd00::1]:443\", with no %zone"
                             : "IPv4 address; write four numbers from 0 to 255 with no leading "
                               "zeros, as in 10.0.0.1, or a range as a CIDR block: 10.1.0.0/16");
    out->kind = POLICY_NET_ADDRESS;
    out->prefix_bits = IPV6_BITS;
    return length ? parse_prefix(address, length, ports, out, err) : 0;
}

/* Resolvers take 010.0.0.1, 1.2.3 and 0x7f.1 for addresses, so they must not pass as names. */
static bool looks_numeric(const char *name)
{
    const char *dot = strrchr(name, '.'), *last = dot ? dot + 1 : name;

    if (strpbrk(name, DIGITS) && name[strspn(name, DIGITS ".*x")] == '\0' && isdigit(name[0]))
        return true;
    if (text_starts_with(last, "0x"))
        return last[2 + strspn(last + 2, DIGITS "abcdef")] == '\0';
    return last[0] != '\0' && last[strspn(last, DIGITS)] == '\0';
}

static int check_labels(const char *name, struct error *err)
{
    const size_t valid = strspn(name, "abcdefghijklmnopqrstuvwxyz" DIGITS "-_.");

    if (name[valid] != '\0')
        return error_set(err, EINVAL,
                         "a host name cannot hold '%c'; write it as api.example.com or "
                         "api.example.com:443",
                         name[valid]);
    if (valid > MAX_NAME)
        return error_set(err, EINVAL, "a host name has at most %d characters; shorten it",
                         MAX_NAME);
    for (const char *label = name;; label++) {
        const size_t length = strcspn(label, ".");

        if (length == 0 || length > MAX_LABEL || label[0] == '-' || label[length - 1] == '-')
            return error_set(err, EINVAL,
                             "'%s' is not a host name; between its dots put 1 to %d characters "
                             "with no hyphen at either end, as in api.example.com",
                             name, MAX_LABEL);
        label += length;
        if (*label == '\0')
            return 0;
    }
}

static int refuse_wildcard(const char *name, const char *ports, struct error *err)
{
    const char *star = strrchr(name, '*'), *dot = strchr(star ? star : name, '.');
    const char *domain = name + strspn(name, "*.");

    if (strchr(domain, '*'))
        domain = dot ? dot + 1 : "";
    return error_set(err, EINVAL,
                     "'%s' is not a valid wildcard: only a leading '*.' is one; write \"*.%s%s\" "
                     "for every subdomain",
                     name, strchr(domain, '.') ? domain : "example.com", ports);
}

static int parse_name(const char *name, const char *ports, struct policy_net *out,
                      struct error *err)
{
    out->kind = POLICY_NET_NAME;
    out->is_wildcard = text_starts_with(name, "*.");
    out->name = out->is_wildcard ? name + 2 : name;
    if (strchr(out->name, '*') || name[0] == '.')
        return refuse_wildcard(name, ports, err);
    return check_labels(out->name, err);
}

/* `deny: all` would deny a host called "all", and nothing else. */
static bool is_keyword(const char *host)
{
    static const char *const words[] = { "all", "any", "none", "true", "false", "yes", "no" };

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(host, words[i]) == 0)
            return true;
    return false;
}

/* In lower case, with no path and no final dot. */
static char *fold_name(struct arena *arena, const char *host)
{
    size_t length = strcspn(host, "/");

    if (length > 1 && host[length - 1] == '.')
        length--;

    char *name = arena_strndup(arena, host, length);
    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return name;
}

int net_host_to_ascii(struct arena *arena, const char *host, const char **out, struct error *err)
{
    SCOPED(scope_free) char *ascii = NULL;

    *out = host;
    if (text_is_ascii(host))
        return 0;

    const int result = idn2_to_ascii_8z(host, &ascii, IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL);
    if (result != IDN2_OK)
        return error_set(err, EINVAL,
                         "'%s' is not an international host name: %s; retype it with plain dots, "
                         "colons and hyphens, or write it in punycode (xn--...)",
                         host, idn2_strerror(result));
    /* A wide colon or slash comes out as a plain one, when the entry has been split already. */
    if (strchr(ascii, ':') || (strchr(ascii, '/') && !strchr(host, '/')))
        return error_set(err, EINVAL, "'%s' has punctuation that is not ASCII; write %s", host,
                         ascii);
    *out = arena_strdup(arena, ascii);
    return 0;
}

int net_host_parse(struct arena *arena, const char *host, const char *ports, struct policy_net *out,
                   struct error *err)
{
    if (net_host_to_ascii(arena, host, &host, err) < 0)
        return error_result(err);

    const char *name = fold_name(arena, host);

    if (strcmp(host, "*") == 0) {
        out->kind = POLICY_NET_ANY;
        return 0;
    }
    if (is_keyword(host))
        return error_set(err, EINVAL,
                         "'%s' would be taken for a host's name; write \"*\" for every "
                         "destination, or [] for none",
                         host);
    if (strchr(name, ':') || looks_numeric(name))
        return parse_block(arena, host, ports, out, err);
    if (strchr(host, '/'))
        return error_set(err, EINVAL, "a rule covers a whole host, not a path on it; write %s%s",
                         name, ports);
    return parse_name(name, ports, out, err);
}
