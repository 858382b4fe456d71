/* policy/net_key.c: addresses and ports as the table spells them. */
#include "policy/net_key.h"

#include <limits.h>
#include <string.h>

#include "base/arena.h"
#include "bpf/shared.h"

enum {
    DIGIT_BITS = 4,
    DIGIT_MAX = 15,
    PORT_BITS = 16,
    ADDRESS_BITS = 128,
    MAPPED_BITS = 96, /* ::ffff:0:0/96 */
    TEXT_SIZE = 48,   /* a family, 32 digits of which one may be a range, and a NUL */
};

static bool is_mapped(const uint8_t *address)
{
    static const uint8_t prefix[MAPPED_BITS / CHAR_BIT] = { [10] = UINT8_MAX, [11] = UINT8_MAX };

    return memcmp(address, prefix, sizeof(prefix)) == 0;
}

static char *put_digits(char *end, unsigned low, unsigned high)
{
    if (low != high) {
        *end++ = '[';
        *end++ = (char)TABLE_KEY_DIGIT(low);
        *end++ = '-';
    }
    *end++ = (char)TABLE_KEY_DIGIT(high);
    if (low != high)
        *end++ = ']';
    return end;
}

/* The family and the digits that `prefix_bits` bear on. */
static char *block_text(struct arena *arena, const uint8_t *address, unsigned prefix_bits)
{
    const bool is_ipv4 = prefix_bits >= MAPPED_BITS && is_mapped(address);
    char *text = arena_alloc(arena, TEXT_SIZE);
    char *end = text;

    *end++ = is_ipv4 ? TABLE_KEY_IPV4 : TABLE_KEY_IPV6;
    for (unsigned bit = is_ipv4 ? MAPPED_BITS : 0; bit < prefix_bits; bit += DIGIT_BITS) {
        const unsigned byte = address[bit / CHAR_BIT];
        const unsigned digit = bit % CHAR_BIT ? byte & DIGIT_MAX : byte >> DIGIT_BITS;
        const unsigned open = prefix_bits - bit < DIGIT_BITS ? DIGIT_MAX >> (prefix_bits - bit) : 0;

        end = put_digits(end, digit & ~open, digit | open);
    }
    return text;
}

/* `head`, then the ports from `low` to `high`, which differ in the digit at `shift` and take any
 * after it. A star is the cheapest way to say so, but after another star it would make the
 * automaton track every set of ranges that a text with many colons could match. */
static char *with_ports(struct arena *arena, const char *head, unsigned low, unsigned high,
                        unsigned shift)
{
    const unsigned starred_bits = strchr(head, '*') ? 0 : shift;
    char text[TEXT_SIZE] = "";
    char *end = text;

    for (unsigned at = PORT_BITS; at > starred_bits;) {
        at -= DIGIT_BITS;
        end = put_digits(end, (low >> at) & DIGIT_MAX, (high >> at) & DIGIT_MAX);
    }
    return arena_printf(arena, "%s%s%s", head, text, starred_bits ? "*" : "");
}

static void add_port_range(struct arena *arena, struct policy_words *out, const char *head,
                           unsigned low, unsigned high)
{
    while (low <= high) {
        unsigned shift = PORT_BITS - DIGIT_BITS;

        while (low % (1U << shift) != 0 || low + (1U << shift) - 1 > high)
            shift -= DIGIT_BITS;

        const unsigned step = 1U << shift;
        unsigned end = low + step;
        while (end % (step << DIGIT_BITS) != 0 && end + step - 1 <= high)
            end += step;
        ARENA_APPEND(arena, out->items, out->count, with_ports(arena, head, low, end - 1, shift));
        low = end;
    }
}

/* An entry for every port takes port 0 too, which carries nothing; leaving it out would cost some
 * seventy cells an entry. */
static void add_block(struct arena *arena, struct policy_words *out, const char *block,
                      const struct policy_net *entry)
{
    const bool is_whole = entry->kind == POLICY_NET_ADDRESS && entry->prefix_bits == ADDRESS_BITS;

    if (entry->port_low <= 1 && entry->port_high == UINT16_MAX)
        ARENA_APPEND(arena, out->items, out->count, arena_printf(arena, "%s*", block));
    else
        add_port_range(arena, out,
                       arena_printf(arena, "%s%s%c", block, is_whole ? "" : "*", TABLE_KEY_PORT),
                       entry->port_low, entry->port_high);
}

struct policy_words net_key_patterns(struct arena *arena, const struct policy_net *entry)
{
    struct policy_words patterns = { 0 };

    if (entry->kind == POLICY_NET_PORT) {
        add_port_range(arena, &patterns, (const char[]){ TABLE_KEY_LISTEN, 0 }, entry->port_low,
                       entry->port_high);
    } else if (entry->kind == POLICY_NET_ANY) {
        add_block(arena, &patterns, (const char[]){ TABLE_KEY_IPV4, 0 }, entry);
        add_block(arena, &patterns, (const char[]){ TABLE_KEY_IPV6, 0 }, entry);
    } else if (entry->kind == POLICY_NET_ADDRESS) {
        add_block(arena, &patterns, block_text(arena, entry->address, entry->prefix_bits), entry);
    }
    return patterns;
}

char *net_key_of(struct arena *arena, const uint8_t address[16], uint16_t port)
{
    const char *block = block_text(arena, address, ADDRESS_BITS);

    return with_ports(arena, arena_printf(arena, "%s%c", block, TABLE_KEY_PORT), port, port, 0);
}

char *net_key_of_listener(struct arena *arena, uint16_t port)
{
    return with_ports(arena, (const char[]){ TABLE_KEY_LISTEN, 0 }, port, port, 0);
}

static uint8_t byte_at(const char *digits)
{
    return (uint8_t)((digits[0] - TABLE_KEY_DIGIT(0)) << DIGIT_BITS |
                     (digits[1] - TABLE_KEY_DIGIT(0)));
}

struct policy_net net_key_parse(const char *key)
{
    const char *port = strchr(key, '\0') - PORT_BITS / DIGIT_BITS;
    struct policy_net entry = { .kind = POLICY_NET_PORT };

    entry.port_low = entry.port_high = (uint16_t)(byte_at(port) << CHAR_BIT | byte_at(port + 2));
    if (key[0] == TABLE_KEY_LISTEN)
        return entry;
    entry.kind = POLICY_NET_ADDRESS;
    entry.prefix_bits = ADDRESS_BITS;
    entry.address[10] = entry.address[11] = UINT8_MAX;
    for (size_t i = key[0] == TABLE_KEY_IPV4 ? MAPPED_BITS / CHAR_BIT : 0;
         i < sizeof(entry.address); i++, key += 2)
        entry.address[i] = byte_at(key + 1);
    return entry;
}

char *net_key_of_device(struct arena *arena, unsigned major, unsigned minor)
{
    enum { MINOR_BITS = 20, DEVICE_BITS = 32 }; /* as the kernel keeps them */
    const uint32_t device = major << MINOR_BITS | minor;
    char *text = arena_alloc(arena, TEXT_SIZE), *end = text;

    *end++ = TABLE_KEY_UNIX;
    for (unsigned at = DEVICE_BITS; at > 0; at -= DIGIT_BITS)
        *end++ = (char)TABLE_KEY_DIGIT((device >> (at - DIGIT_BITS)) & DIGIT_MAX);
    return text;
}
