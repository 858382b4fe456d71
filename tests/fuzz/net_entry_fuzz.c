/* tests/fuzz/net_entry_fuzz.c: an entry that is accepted is well formed, and no name is an address
 * in disguise. */
#include <arpa/inet.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/net_entry.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_sound(const struct policy_net *net)
{
    struct in_addr address;

    if (net->port_low == 0 || net->port_low > net->port_high || net->prefix_bits > 128)
        return false;
    for (unsigned bit = net->prefix_bits; bit < 128; bit++)
        if (net->address[bit / 8] & 0x80 >> bit % 8)
            return false;
    return net->kind != POLICY_NET_NAME ||
           (net->name[0] && !strpbrk(net->name, "*/: ") && !inet_aton(net->name, &address));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *text = arena_strndup(&arena, (const char *)data, size);
    struct policy_net net;
    struct error err;

    if (net_entry_parse(&arena, text, &net, &err) == 0 && !is_sound(&net))
        abort();
    if (net_entry_parse_listen(&arena, text, &net, &err) == 0 && !is_sound(&net))
        abort();
    return 0;
}
