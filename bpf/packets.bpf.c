/* bpf/packets.bpf.c: the cgroup programs that judge what no socket call decides. */
#include "bpf/socket.h"

enum { LOOPBACK_INTERFACE = 1, IPV4_NO_OPTIONS = 0x45, IPV4_HEADER = 20, IPV6_HEADER = 40 };
enum { TCP_FLAGS_AT = 13, TCP_SYN = 0x02 };
enum { ASKERS_MAX = 1 << 12 };

/* The egress program gives this to a steered query, and a resolver's sockets take no other. Setting
 * a priority above 6 needs a capability, so neither another user nor another sandbox can use
 * them. */
enum { STEERED_PRIORITY = 0x7069636b };

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, ASKERS_MAX);
    __uint(pinning, LIBBPF_PIN_BY_NAME);
    __type(key, struct asker_key);
    __type(value, __u32);
} askers SEC(".maps");

/* What follows the IP header; 0 if that is IPv4 options. */
static __always_inline __u32 packet_protocol(const struct __sk_buff *packet)
{
    const __u8 *bytes = (void *)(long)packet->data;

    if (bytes + IPV4_HEADER > (const __u8 *)(long)packet->data_end)
        return 0;
    if (bytes[0] >> 4 == 6)
        return bytes[6];
    return bytes[0] == IPV4_NO_OPTIONS ? bytes[9] : 0;
}

/* A socket that is tied to a device sends even a packet for loopback out through it. */
static __always_inline bool packet_strays(const struct __sk_buff *packet)
{
    const __u32 *words = (void *)(long)packet->data;
    const void *end = (void *)(long)packet->data_end;

    if (packet->ifindex == LOOPBACK_INTERFACE)
        return false;
    if ((const void *)words + IPV4_HEADER > end)
        return true;
    if (*(const __u8 *)words >> 4 != 6)
        return *(const __u8 *)&words[4] == 127;
    return (const void *)words + IPV6_HEADER > end || (words[6] | words[7] | words[8]) == 0;
}

/* Returns where the TCP or UDP header starts, or 0. */
static __always_inline __u32 packet_flow(const struct __sk_buff *packet, struct flow *flow)
{
    __u32 addresses[8] = { 0 }, header = IPV6_HEADER;
    __u16 ports[2] = { 0 };

    flow->protocol = packet_protocol(packet);
    if (flow->protocol != IPPROTO_TCP && flow->protocol != IPPROTO_UDP)
        return 0;
    if (packet->protocol == bpf_htons(0x0800)) {
        header = IPV4_HEADER;
        if (bpf_skb_load_bytes(packet, 12, addresses, 2 * sizeof(__u32)))
            return 0;
        flow->from = endpoint_ipv4(addresses[0], 0);
        flow->to = endpoint_ipv4(addresses[1], 0);
    } else {
        if (bpf_skb_load_bytes(packet, 8, addresses, sizeof(addresses)))
            return 0;
        __builtin_memcpy(flow->from.address_be, addresses, sizeof(flow->from.address_be));
        __builtin_memcpy(flow->to.address_be, addresses + 4, sizeof(flow->to.address_be));
    }
    if (bpf_skb_load_bytes(packet, header, ports, sizeof(ports)))
        return 0;
    flow->from.port_be = ports[0];
    flow->to.port_be = ports[1];
    return header;
}

/* Claims the packet's socket for the sandbox that it was made in. */
VERIFIED_ONCE int packet_claim(struct __sk_buff *packet)
{
    struct bpf_sock *socket = packet->sk;
    __u64 cgroup = 0;

#pragma clang loop unroll(disable)
    for (int level = 1; level <= SANDBOX_MAX_LEVEL; level++) {
        cgroup = bpf_skb_ancestor_cgroup_id(packet, level);
        if (cgroup == 0 || bpf_map_lookup_elem(&sandboxes, &cgroup))
            break;
    }
    socket = socket && cgroup ? bpf_sk_fullsock(socket) : NULL;
    return socket && socket_claim(socket, cgroup);
}

static __always_inline struct socket_owner *packet_owner(struct __sk_buff *packet,
                                                         struct bpf_sock *socket)
{
    struct bpf_sock *full = bpf_sk_fullsock(socket);

    if (!full)
        return NULL;

    struct socket_owner *owner = bpf_sk_storage_get(&owners, full, NULL, 0);

    return owner || !packet_claim(packet) ? owner : bpf_sk_storage_get(&owners, full, NULL, 0);
}

static __always_inline const struct sandbox_entry *packet_sandbox(struct __sk_buff *packet,
                                                                  const struct socket_owner *owner)
{
    const struct sandbox_entry *box = bpf_map_lookup_elem(&sandboxes, &owner->cgroup);

    return box || !packet_claim(packet) ? box : bpf_map_lookup_elem(&sandboxes, &owner->cgroup);
}

/* A host service may have taken over the port since the call was judged. */
static __always_inline int recheck(struct __sk_buff *packet, const struct socket_owner *owner,
                                   const struct flow *flow)
{
    const struct sandbox_entry *box = packet_sandbox(packet, owner);
    struct reach reach = { 0 };

    if (!box)
        return SOCKET_REFUSE;
    if (endpoint_is_loopback(&flow->to) &&
        socket_receiver(packet, box->cgroup, flow) != RECEIVER_OTHER)
        return SOCKET_ALLOW;
    /* If it is spared, its call has been reported. */
    if (socket_reach(box, &flow->to, &reach) != PASSAGE_REFUSED || peer_awaits_reply(packet, flow))
        return SOCKET_ALLOW;

    const __u16 op = flow->protocol == IPPROTO_TCP ? DENIAL_CONNECT : DENIAL_SEND;

    return socket_refuse(box, (struct attempt){ .op = op }, &flow->to, reach.rule, false);
}

SEC("cgroup_skb/egress")
int egress(struct __sk_buff *packet)
{
    struct bpf_sock *socket = packet->sk;
    const __u32 protocol = packet_protocol(packet);
    struct flow flow = { 0 };

    /* IP options and extension headers can route a packet through a host that was never judged. */
    if (!socket || (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP) || packet_strays(packet))
        return SOCKET_REFUSE;
    if (protocol == IPPROTO_TCP && socket->state != BPF_TCP_SYN_SENT)
        return SOCKET_ALLOW;

    const struct socket_owner *owner = packet_owner(packet, socket);

    if (owner && protocol == IPPROTO_TCP && !owner->recheck)
        return SOCKET_ALLOW;
    if (!owner || !packet_flow(packet, &flow) || flow.to.port_be == 0)
        return SOCKET_REFUSE;
    if (protocol == IPPROTO_UDP && packet->ifindex == LOOPBACK_INTERFACE) {
        const struct flow reply = { flow.to, flow.from, IPPROTO_UDP };

        /* Writing to itself in a host service's name would make that service a peer to answer. */
        if (socket_receiver(packet, owner->cgroup, &reply) == RECEIVER_OTHER)
            return SOCKET_REFUSE;
    }
    /* A socket may have had no port yet when its query was steered. */
    if (flow.to.port_be == owner->resolver_port_be && endpoint_is_loopback(&flow.to)) {
        const struct asker_key key = { owner->cgroup, flow.from.port_be, protocol, 0 };

        bpf_map_update_elem(&askers, &key, &owner->asker_pid, BPF_ANY);
        packet->priority = STEERED_PRIORITY;
    }
    return owner->recheck ? recheck(packet, owner, &flow) : SOCKET_ALLOW;
}

static __always_inline int check_stranger(struct __sk_buff *packet, struct bpf_sock *socket,
                                          const struct flow *flow, __u32 header)
{
    const struct socket_owner *owner = packet_owner(packet, socket);
    const struct sandbox_entry *box = owner ? packet_sandbox(packet, owner) : NULL;
    __u8 tcp_flags = 0;
    __u32 rule = 0;

    if (!box)
        return SOCKET_REFUSE;
    bpf_skb_load_bytes(packet, header + TCP_FLAGS_AT, &tcp_flags, sizeof(tcp_flags));

    const __u32 rights = packet->ingress_ifindex == LOOPBACK_INTERFACE
                             ? TABLE_BIT(TABLE_NET)
                             : table_judge_endpoint(box->table, &flow->to, true, &rule);
    const bool is_spared = rights & TABLE_SPARED(TABLE_BIT(TABLE_NET));

    if (rights & TABLE_BIT(TABLE_NET)) {
        if (rule != 0 && (flow->protocol == IPPROTO_UDP || (tcp_flags & TCP_SYN)))
            socket_note(box, DENIAL_LISTEN, &flow->to, rule);
        if (flow->protocol == IPPROTO_UDP)
            peer_note(packet, &flow->from, bpf_ktime_get_boot_ns());
        return SOCKET_ALLOW;
    }
    if (flow->protocol == IPPROTO_UDP && peer_find(packet, &flow->from))
        return SOCKET_ALLOW;
    if (flow->protocol == IPPROTO_TCP && !(tcp_flags & TCP_SYN))
        return is_spared ? SOCKET_ALLOW : SOCKET_REFUSE;
    if (flow->protocol == IPPROTO_UDP && is_spared)
        peer_note(packet, &flow->from, bpf_ktime_get_boot_ns());
    return socket_refuse(box, (struct attempt){ .op = DENIAL_LISTEN }, &flow->to, rule, is_spared);
}

SEC("cgroup_skb/ingress")
int ingress(struct __sk_buff *packet)
{
    struct bpf_sock *socket = packet->sk;
    struct flow flow = { 0 };

    if (!socket)
        return SOCKET_REFUSE;
    /* Listeners hear from strangers, and so do unconnected UDP sockets, which count as closed, and
     * those whose connect was not judged. */
    if (socket->state != BPF_TCP_LISTEN && socket->state != BPF_TCP_CLOSE &&
        !(port_is_for_sorting(socket->dst_port) && packet_protocol(packet) != IPPROTO_TCP))
        return SOCKET_ALLOW;

    const __u32 header = packet_flow(packet, &flow);

    return header ? check_stranger(packet, socket, &flow, header) : SOCKET_REFUSE;
}

/* ---- Filters for a resolver's sockets. Each returns how many bytes to keep ---- */

SEC("socket")
int resolver_udp(const struct __sk_buff *packet)
{
    return packet->priority == STEERED_PRIORITY ? (int)packet->len : 0;
}

SEC("socket")
int resolver_tcp(const struct __sk_buff *packet)
{
    __u8 flags = TCP_SYN;

    bpf_skb_load_bytes(packet, TCP_FLAGS_AT, &flags, sizeof(flags));
    return packet->priority == STEERED_PRIORITY || !(flags & TCP_SYN) ? (int)packet->len : 0;
}
