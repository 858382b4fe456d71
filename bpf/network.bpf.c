/* bpf/network.bpf.c: the cgroup programs that judge a sandbox's socket calls. */
#include "bpf/first.h" /* for its map, since this object makes those that are shared */
#include "bpf/socket.h"

static __always_inline int refuse_with(int code)
{
    bpf_set_retval(-code);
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

    struct socket_owner owner = { .cgroup = box.cgroup };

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

static __always_inline void rename_endpoint(struct bpf_sock_addr *ctx, int family,
                                            const struct endpoint *endpoint)
{
    ctx->user_port = endpoint->port_be;
    if (family == AF_INET) {
        ctx->user_ip4 = endpoint->address_be[3];
        return;
    }
    ctx->user_ip6[0] = endpoint->address_be[0];
    ctx->user_ip6[1] = endpoint->address_be[1];
    ctx->user_ip6[2] = endpoint->address_be[2];
    ctx->user_ip6[3] = endpoint->address_be[3];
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

static __always_inline int allow_for_now(struct bpf_sock_addr *ctx, const struct sandbox_entry *box)
{
    struct socket_owner *owner = socket_claim(ctx->sk, box->cgroup);

    if (!owner)
        return SOCKET_REFUSE;
    owner->recheck = true;
    return SOCKET_ALLOW;
}

static __always_inline int check_unlisted(struct bpf_sock_addr *ctx,
                                          const struct sandbox_entry *box, struct flow *flow,
                                          enum denial_op op, const struct reach *reach,
                                          bool is_spared)
{
    if (op == DENIAL_CONNECT && flow->protocol == IPPROTO_UDP &&
        port_is_for_sorting(flow->to.port_be))
        return allow_for_now(ctx, box);
    if (peer_awaits_reply(ctx, flow))
        return SOCKET_ALLOW;
    if (endpoint_is_loopback(&flow->to)) {
        flow->from = source_endpoint(ctx->sk, &flow->to);

        const enum receiver receiver = socket_receiver(ctx, box->cgroup, flow);

        if (receiver == RECEIVER_OWN) {
            socket_note(box, op, &flow->to, 0);
            return allow_for_now(ctx, box);
        }
        /* Waiting for one's own server to come up is no offence, and a datagram to nobody no
         * error. */
        if (receiver == RECEIVER_NONE && reach->is_unlisted)
            return flow->protocol == IPPROTO_UDP ? allow_for_now(ctx, box)
                                                 : refuse_with(ECONNREFUSED);
    }
    if (is_spared)
        peer_note(ctx, &flow->to, 0);
    return socket_refuse(box, attempt_of(op, CAUSE_RULE), &flow->to, reach->rule, is_spared);
}

/* Every query goes to the sandbox's resolver, whichever server it is for and whatever the rules say
 * of that server. The egress program sees to it that the port is still the resolver's. */
static __always_inline int steer(struct bpf_sock_addr *ctx, int family,
                                 const struct sandbox_entry *box, const struct flow *flow)
{
    struct socket_owner *owner = socket_claim(ctx->sk, box->cgroup);
    const __u16 *ports_be = box->resolver_ports_be;
    const bool is_tcp = flow->protocol == IPPROTO_TCP;
    struct endpoint resolver = { 0 };

    if (endpoint_is_ipv4(&flow->to))
        resolver = endpoint_ipv4(0, is_tcp ? ports_be[RESOLVER_TCP4] : ports_be[RESOLVER_UDP4]);
    else
        resolver.port_be = is_tcp ? ports_be[RESOLVER_TCP6] : ports_be[RESOLVER_UDP6];
    if (!owner || resolver.port_be == 0)
        return refuse_with(ECONNREFUSED);
    owner->recheck = true;
    owner->resolver_port_be = resolver.port_be;
    owner->asker_pid = attempt_of(DENIAL_SEND, CAUSE_RULE).pid;
    owner->nameserver = flow->to;
    endpoint_settle(&resolver);
    rename_endpoint(ctx, family, &resolver);
    return SOCKET_ALLOW;
}

/* DNS clients drop an answer that is not from the server that they asked. */
static __always_inline int unsteer(struct bpf_sock_addr *ctx, int family)
{
    const struct endpoint peer = named_endpoint(ctx, family);
    const struct socket_owner *owner =
        endpoint_is_loopback(&peer) ? bpf_sk_storage_get(&owners, ctx->sk, NULL, 0) : NULL;

    if (owner && owner->resolver_port_be != 0 && owner->resolver_port_be == peer.port_be)
        rename_endpoint(ctx, family, &owner->nameserver);
    return SOCKET_ALLOW;
}

static __always_inline int check_destination(struct bpf_sock_addr *ctx, int family,
                                             enum denial_op op)
{
    struct flow flow = { .to = named_endpoint(ctx, family), .protocol = ctx->protocol };
    struct sandbox_entry box = { 0 };
    struct reach reach = { 0 };

    if (!sandbox_of_current(&box))
        return SOCKET_REFUSE;
    /* glibc sorts addresses this way, and a connected sendmsg() looks the same. Egress drops a
     * datagram that really is for port 0. */
    if (flow.protocol == IPPROTO_UDP && flow.to.port_be == 0)
        return SOCKET_ALLOW;
    if (flow.to.port_be == bpf_htons(DNS_PORT))
        return steer(ctx, family, &box, &flow);
    /* Left alone, 0.0.0.0 would mean whichever of the host's addresses the socket is bound to. */
    if (endpoint_settle(&flow.to))
        rename_endpoint(ctx, family, &flow.to);

    const enum passage passage = socket_reach(&box, &flow.to, &reach);

    if (passage != PASSAGE_ALLOWED)
        return check_unlisted(ctx, &box, &flow, op, &reach, passage == PASSAGE_SPARED);
    if (op == DENIAL_SEND || port_is_for_sorting(flow.to.port_be))
        peer_note(ctx, &flow.to, 0);
    if (op == DENIAL_SEND || flow.protocol == IPPROTO_TCP || !port_is_for_sorting(flow.to.port_be))
        socket_note(&box, op, &flow.to, reach.rule);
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

SEC("cgroup/recvmsg4")
int recvmsg4(struct bpf_sock_addr *ctx)
{
    return unsteer(ctx, AF_INET);
}

SEC("cgroup/recvmsg6")
int recvmsg6(struct bpf_sock_addr *ctx)
{
    return unsteer(ctx, AF_INET6);
}

SEC("cgroup/getpeername4")
int getpeername4(struct bpf_sock_addr *ctx)
{
    return unsteer(ctx, AF_INET);
}

SEC("cgroup/getpeername6")
int getpeername6(struct bpf_sock_addr *ctx)
{
    return unsteer(ctx, AF_INET6);
}

static __always_inline bool is_ipv6_only(const struct bpf_sock *socket)
{
    const struct sock *whole = socket_whole(socket);

    return BPF_CORE_READ_BITFIELD_PROBED(whole, __sk_common.skc_ipv6only);
}

/* With SO_REUSEPORT or SO_REUSEADDR, a workload could share a host service's port and take its
 * traffic. It gets the answer that it would get without them. */
static __always_inline int check_bind(struct bpf_sock_addr *ctx, int family)
{
    struct flow flow = { .to = named_endpoint(ctx, family), .protocol = ctx->protocol };
    struct sandbox_entry box = { 0 };

    if (!sandbox_of_current(&box))
        return SOCKET_REFUSE;
    if (flow.to.port_be == 0)
        return SOCKET_ALLOW;

    const bool takes_ipv4_too = endpoint_is_ipv6(&flow.to, 0) && !is_ipv6_only(ctx->sk);

    endpoint_settle(&flow.to);
    if (socket_receiver(ctx, box.cgroup, &flow) == RECEIVER_OTHER)
        return refuse_with(EADDRINUSE);
    flow.to = endpoint_ipv4(LOOPBACK_BE, flow.to.port_be);
    return takes_ipv4_too && socket_receiver(ctx, box.cgroup, &flow) == RECEIVER_OTHER
               ? refuse_with(EADDRINUSE)
               : SOCKET_ALLOW;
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
