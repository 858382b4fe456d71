/* bpf/socket.h: whose a socket is, and whom a UDP socket has been talking to. */
#pragma once
#include "bpf/table.h"

enum { IPPROTO_TCP = 6, IPPROTO_UDP = 17, IPPROTO_MPTCP = 262 };
enum { PEERS_MAX = 1 << 14 };
#define PEER_PATIENCE_NS (180 * 1000000000ULL)
#define LOOPBACK_BE bpf_htonl(0x7f000001)

struct flow {
    struct endpoint from, to;
    __u32 protocol;
};

struct owner {
    __u64 cgroup;
    __u64 recheck; /* it got by on something that can change, so its packets are judged too */
};

struct {
    __uint(type, BPF_MAP_TYPE_SK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(pinning, LIBBPF_PIN_BY_NAME);
    __type(key, int);
    __type(value, struct owner);
} owners SEC(".maps");

struct peer {
    __u64 socket_cookie;
    struct endpoint endpoint;
    __u32 unused;
};

/* A peer's datagrams may come in. The value is when it last wrote to a port that was open to it,
 * and so may be answered; 0 if it has only been written to. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, PEERS_MAX);
    __uint(pinning, LIBBPF_PIN_BY_NAME);
    __type(key, struct peer);
    __type(value, __u64);
} peers SEC(".maps");

static __always_inline struct endpoint endpoint_ipv4(__u32 address_be, __u16 port_be)
{
    return (struct endpoint){ { 0, 0, bpf_htonl(0xffff), address_be }, port_be, 0 };
}

static __always_inline bool endpoint_is_ipv6(const struct endpoint *endpoint, __u32 last_be)
{
    const __u32 *words = endpoint->address_be;

    return words[0] == 0 && words[1] == 0 && words[2] == 0 && words[3] == last_be;
}

static __always_inline bool endpoint_is_loopback(const struct endpoint *endpoint)
{
    return endpoint_is_ipv4(endpoint) ? bpf_ntohl(endpoint->address_be[3]) >> 24 == 127
                                      : endpoint_is_ipv6(endpoint, bpf_htonl(1));
}

/* Turns 0.0.0.0 or :: into its loopback address, and says whether it did. */
static __always_inline bool endpoint_settle(struct endpoint *endpoint)
{
    if (endpoint_is_ipv4(endpoint) && endpoint->address_be[3] == 0)
        endpoint->address_be[3] = LOOPBACK_BE;
    else if (endpoint_is_ipv6(endpoint, 0))
        endpoint->address_be[3] = bpf_htonl(1);
    else
        return false;
    return true;
}

enum receiver { RECEIVER_NONE, RECEIVER_OWN, RECEIVER_OTHER };

/* Who would get the flow's next packet. Only for destinations on this host: a wildcard listener
 * matches every address, and would open its port to the world. */
static __always_inline enum receiver socket_receiver(void *ctx, __u64 cgroup,
                                                     const struct flow *flow)
{
    struct bpf_sock_tuple tuple = { 0 };
    /* With no source port, a TCP lookup finds the listener and never an old connection. */
    const __u16 source_be = flow->protocol == IPPROTO_UDP ? flow->from.port_be : 0;
    __u32 size = sizeof(tuple.ipv4);

    if (endpoint_is_ipv4(&flow->to)) {
        tuple.ipv4.saddr = flow->from.address_be[3];
        tuple.ipv4.daddr = flow->to.address_be[3];
        tuple.ipv4.sport = source_be;
        tuple.ipv4.dport = flow->to.port_be;
    } else {
        __builtin_memcpy(tuple.ipv6.saddr, flow->from.address_be, sizeof(tuple.ipv6.saddr));
        __builtin_memcpy(tuple.ipv6.daddr, flow->to.address_be, sizeof(tuple.ipv6.daddr));
        tuple.ipv6.sport = source_be;
        tuple.ipv6.dport = flow->to.port_be;
        size = sizeof(tuple.ipv6);
    }

    struct bpf_sock *socket = flow->protocol == IPPROTO_UDP
                                  ? bpf_sk_lookup_udp(ctx, &tuple, size, BPF_F_CURRENT_NETNS, 0)
                                  : bpf_sk_lookup_tcp(ctx, &tuple, size, BPF_F_CURRENT_NETNS, 0);

    if (!socket)
        return RECEIVER_NONE;

    const struct owner *owner = bpf_sk_storage_get(&owners, socket, NULL, 0);
    const bool is_own = owner && owner->cgroup == cgroup;

    bpf_sk_release(socket);
    return is_own ? RECEIVER_OWN : RECEIVER_OTHER;
}

static __always_inline __u64 *peer_find(void *ctx, const struct endpoint *endpoint)
{
    const struct peer peer = { bpf_get_socket_cookie(ctx), *endpoint, 0 };

    return bpf_map_lookup_elem(&peers, &peer);
}

static __always_inline void peer_note(void *ctx, const struct endpoint *endpoint, __u64 heard_ns)
{
    const struct peer peer = { bpf_get_socket_cookie(ctx), *endpoint, 0 };
    __u64 *known = bpf_map_lookup_elem(&peers, &peer);

    if (!known)
        bpf_map_update_elem(&peers, &peer, &heard_ns, BPF_NOEXIST);
    else if (heard_ns)
        *known = heard_ns;
}

static __always_inline bool peer_awaits_reply(void *ctx, const struct flow *flow)
{
    const __u64 *heard_ns = flow->protocol == IPPROTO_UDP ? peer_find(ctx, &flow->to) : NULL;

    return heard_ns && *heard_ns && bpf_ktime_get_boot_ns() - *heard_ns < PEER_PATIENCE_NS;
}
