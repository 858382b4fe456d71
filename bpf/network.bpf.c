/* bpf/network.bpf.c: the cgroup programs that hold a sandbox to its network rules.
 *
 * They are attached above all sandboxes, so what belongs to no known sandbox is refused. */
#include "bpf/report.h"
#include "bpf/sandbox.h"
#include "bpf/socket.h"

enum { SOCKET_REFUSE = 0, SOCKET_ALLOW = 1 };
enum { LOOPBACK_INTERFACE = 1, IPV4_NO_OPTIONS = 0x45, IPV4_HEADER = 20, IPV6_HEADER = 40 };
enum { TCP_FLAGS_AT = 13, TCP_SYN = 0x02 };

static __always_inline int refuse_with(int code)
{
    bpf_set_retval(-code);
    return SOCKET_REFUSE;
}

static __always_inline int refuse(const struct sandbox_entry *box, struct attempt attempt,
                                  const struct endpoint *endpoint, __u32 rule)
{
    attempt.endpoint = *endpoint;
    attempt.rule = rule;
    report_denial(box, &attempt, NULL, NULL);
    return SOCKET_REFUSE;
}

/* Other kinds, such as ping sockets, would skip the hooks below. */
SEC("cgroup/sock_create")
int sock_create(struct bpf_sock *socket)
{
    const __u32 type = socket->type, protocol = socket->protocol;
    struct sandbox_entry box = { 0 };

    if (!sandbox_of_current(&box))
        return SOCKET_REFUSE;
    /* Programs try it unasked, and fall back to TCP. */
    if (protocol == IPPROTO_MPTCP)
        return refuse_with(EPROTONOSUPPORT);
    if (!(type == SOCK_STREAM && protocol == IPPROTO_TCP) &&
        !(type == SOCK_DGRAM && protocol == IPPROTO_UDP)) {
        struct attempt attempt = attempt_of(DENIAL_SOCKET, CAUSE_SOCKET_TYPE);

        attempt.detail = type << 16 | protocol;
        report_denial(&box, &attempt, NULL, NULL);
        return SOCKET_REFUSE;
    }

    struct owner owner = { .cgroup = box.cgroup };

    return bpf_sk_storage_get(&owners, socket, &owner, BPF_LOCAL_STORAGE_GET_F_CREATE)
               ? SOCKET_ALLOW
               : refuse_with(ENOMEM);
}

/* ---- Calls that name an address ---- */

static __always_inline struct endpoint named_endpoint(const struct bpf_sock_addr *ctx, int family)
{
    const __u16 port_be = (__u16)ctx->user_port;

    if (family == AF_INET)
        return endpoint_ipv4(ctx->user_ip4, port_be);
    return (struct endpoint){
        { ctx->user_ip6[0], ctx->user_ip6[1], ctx->user_ip6[2], ctx->user_ip6[3] }, port_be, 0
    };
}

/* Where a packet to loopback will come from. */
static __always_inline struct endpoint source_endpoint(const struct bpf_sock *socket,
                                                       const struct endpoint *to)
{
    struct endpoint from = endpoint_ipv4(socket->src_ip4, bpf_htons(socket->src_port));

    if (!endpoint_is_ipv4(to))
        from = (struct endpoint){ { 0 }, from.port_be, 0 };
    endpoint_settle(&from);
    return from;
}

static __always_inline int allow_for_now(struct bpf_sock_addr *ctx)
{
    struct owner *owner = bpf_sk_storage_get(&owners, ctx->sk, NULL, 0);

    if (!owner)
        return SOCKET_REFUSE;
    owner->recheck = true;
    return SOCKET_ALLOW;
}

static __always_inline int check_unlisted(struct bpf_sock_addr *ctx,
                                          const struct sandbox_entry *box, struct flow *flow,
                                          enum denial_op op, __u32 rule)
{
    /* musl's getaddrinfo() sorts its results by connecting to this port, and sends nothing. */
    if (op == DENIAL_CONNECT && flow->protocol == IPPROTO_UDP && flow->to.port_be == 0xffff)
        return allow_for_now(ctx);
    if (peer_awaits_reply(ctx, flow))
        return SOCKET_ALLOW;
    if (endpoint_is_loopback(&flow->to)) {
        flow->from = source_endpoint(ctx->sk, &flow->to);

        const enum receiver receiver = socket_receiver(ctx, box->cgroup, flow);

        if (receiver == RECEIVER_OWN)
            return allow_for_now(ctx);
        /* Waiting for one's own server to come up is no offence. */
        if (receiver == RECEIVER_NONE && rule == 0)
            return refuse_with(ECONNREFUSED);
    }
    return refuse(box, attempt_of(op, CAUSE_RULE), &flow->to, rule);
}

static __always_inline int check_destination(struct bpf_sock_addr *ctx, int family,
                                             enum denial_op op)
{
    struct flow flow = { .to = named_endpoint(ctx, family), .protocol = ctx->protocol };
    struct sandbox_entry box = { 0 };
    __u32 rule = 0;

    if (!sandbox_of_current(&box))
        return SOCKET_REFUSE;
    /* glibc sorts addresses this way, and a connected sendmsg() looks the same. Egress drops a
     * datagram that really is for port 0. */
    if (flow.protocol == IPPROTO_UDP && flow.to.port_be == 0)
        return SOCKET_ALLOW;
    /* Left alone, 0.0.0.0 would mean whichever of the host's addresses the socket is bound to. */
    if (endpoint_settle(&flow.to)) {
        if (family == AF_INET)
            ctx->user_ip4 = flow.to.address_be[3];
        else
            ctx->user_ip6[3] = flow.to.address_be[3];
    }
    if (!table_judge_endpoint(box.table, &flow.to, false, &rule))
        return check_unlisted(ctx, &box, &flow, op, rule);
    if (op == DENIAL_SEND)
        peer_note(ctx, &flow.to, 0);
    return SOCKET_ALLOW;
}

SEC("cgroup/connect4")
int connect4(struct bpf_sock_addr *ctx)
{
    return check_destination(ctx, AF_INET, DENIAL_CONNECT);
}

SEC("cgroup/connect6")
int connect6(struct bpf_sock_addr *ctx)
{
    return check_destination(ctx, AF_INET6, DENIAL_CONNECT);
}

SEC("cgroup/sendmsg4")
int sendmsg4(struct bpf_sock_addr *ctx)
{
    return check_destination(ctx, AF_INET, DENIAL_SEND);
}

SEC("cgroup/sendmsg6")
int sendmsg6(struct bpf_sock_addr *ctx)
{
    return check_destination(ctx, AF_INET6, DENIAL_SEND);
}

/* With SO_REUSEPORT or SO_REUSEADDR, a workload could share a host service's port and take its
 * traffic. It gets the answer that it would get without them. */
static __always_inline int check_bind(struct bpf_sock_addr *ctx, int family)
{
    struct flow flow = { .to = named_endpoint(ctx, family), .protocol = ctx->protocol };
    struct sandbox_entry box = { 0 };

    if (!sandbox_of_current(&box))
        return SOCKET_REFUSE;
    endpoint_settle(&flow.to);
    if (flow.to.port_be != 0 && socket_receiver(ctx, box.cgroup, &flow) == RECEIVER_OTHER)
        return refuse_with(EADDRINUSE);
    return SOCKET_ALLOW;
}

SEC("cgroup/bind4")
int bind4(struct bpf_sock_addr *ctx)
{
    return check_bind(ctx, AF_INET);
}

SEC("cgroup/bind6")
int bind6(struct bpf_sock_addr *ctx)
{
    return check_bind(ctx, AF_INET6);
}

/* ---- Packets ---- */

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

static __always_inline struct owner *packet_owner(struct bpf_sock *socket)
{
    struct bpf_sock *full = bpf_sk_fullsock(socket);

    return full ? bpf_sk_storage_get(&owners, full, NULL, 0) : NULL;
}

/* A host service may have taken over the port since the call was judged. */
static __always_inline int recheck(struct __sk_buff *packet, __u64 cgroup, const struct flow *flow)
{
    const struct sandbox_entry *box = bpf_map_lookup_elem(&sandboxes, &cgroup);
    __u32 rule = 0;

    if (!box)
        return SOCKET_REFUSE;
    if (endpoint_is_loopback(&flow->to) && socket_receiver(packet, cgroup, flow) != RECEIVER_OTHER)
        return SOCKET_ALLOW;
    if (table_judge_endpoint(box->table, &flow->to, false, &rule) ||
        peer_awaits_reply(packet, flow))
        return SOCKET_ALLOW;

    const __u16 op = flow->protocol == IPPROTO_TCP ? DENIAL_CONNECT : DENIAL_SEND;

    return refuse(box, (struct attempt){ .op = op }, &flow->to, rule);
}

SEC("cgroup_skb/egress")
int egress(struct __sk_buff *packet)
{
    struct bpf_sock *socket = packet->sk;
    const __u32 protocol = packet_protocol(packet);
    struct flow flow = { 0 };

    /* IP options and extension headers can route a packet through a host that was never judged. */
    if (!socket || (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP))
        return SOCKET_REFUSE;
    if (protocol == IPPROTO_TCP && socket->state != BPF_TCP_SYN_SENT)
        return SOCKET_ALLOW;

    const struct owner *owner = packet_owner(socket);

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
    return owner->recheck ? recheck(packet, owner->cgroup, &flow) : SOCKET_ALLOW;
}

static __always_inline int check_stranger(struct __sk_buff *packet, struct bpf_sock *socket,
                                          const struct flow *flow, __u32 header)
{
    const struct owner *owner = packet_owner(socket);
    const struct sandbox_entry *box =
        owner ? bpf_map_lookup_elem(&sandboxes, &owner->cgroup) : NULL;
    __u8 tcp_flags = 0;
    __u32 rule = 0;

    if (!box)
        return SOCKET_REFUSE;
    if (packet->ingress_ifindex == LOOPBACK_INTERFACE ||
        table_judge_endpoint(box->table, &flow->to, true, &rule)) {
        if (flow->protocol == IPPROTO_UDP)
            peer_note(packet, &flow->from, bpf_ktime_get_boot_ns());
        return SOCKET_ALLOW;
    }
    if (flow->protocol == IPPROTO_UDP && peer_find(packet, &flow->from))
        return SOCKET_ALLOW;
    bpf_skb_load_bytes(packet, header + TCP_FLAGS_AT, &tcp_flags, sizeof(tcp_flags));
    if (flow->protocol == IPPROTO_TCP && !(tcp_flags & TCP_SYN))
        return SOCKET_REFUSE;
    return refuse(box, (struct attempt){ .op = DENIAL_LISTEN }, &flow->to, rule);
}

SEC("cgroup_skb/ingress")
int ingress(struct __sk_buff *packet)
{
    struct bpf_sock *socket = packet->sk;
    struct flow flow = { 0 };

    if (!socket)
        return SOCKET_REFUSE;
    /* Only listeners and unconnected UDP sockets, which count as closed, hear from strangers. */
    if (socket->state != BPF_TCP_LISTEN && socket->state != BPF_TCP_CLOSE)
        return SOCKET_ALLOW;

    const __u32 header = packet_flow(packet, &flow);

    return header ? check_stranger(packet, socket, &flow, header) : SOCKET_REFUSE;
}
