/* bpf/socket.h: what the cgroup programs know of sockets: whose they are, whom they have been
 * talking to, and where they may go.
 *
 * Those programs are attached only at or above sandboxes, so what belongs to no known sandbox is
 * refused. */
#pragma once
#include "bpf/report.h"
#include "bpf/sandbox.h"
#include "bpf/table.h"

enum { IPPROTO_TCP = 6, IPPROTO_UDP = 17, IPPROTO_MPTCP = 262 };
enum { SOCKET_REFUSE = 0, SOCKET_ALLOW = 1 };
enum { PEERS_MAX = 1 << 14 };
#define NS_PER_S 1000000000ULL
#define PEER_PATIENCE_NS (180 * NS_PER_S)
#define LOOPBACK_BE bpf_htonl(0x7f000001)

struct flow {
    struct endpoint from, to;
    __u32 protocol;
};

struct {
    __uint(type, BPF_MAP_TYPE_SK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(pinning, LIBBPF_PIN_BY_NAME);
    __type(key, int);
    __type(value, struct socket_owner);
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

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, OPENINGS_MAX);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(pinning, LIBBPF_PIN_BY_NAME);
    __type(key, struct opening_key);
    __type(value, struct opening);
} openings SEC(".maps");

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

/* getaddrinfo() sorts its results by connecting UDP sockets, glibc's to port 0 and musl's to
 * 65535. */
static __always_inline bool port_is_for_sorting(__u16 port_be)
{
    return port_be == 0 || port_be == 0xffff;
}

/* By way of memory, since the verifier shows a program only part of a socket. */
static __always_inline const struct sock *socket_whole(const struct bpf_sock *socket)
{
    const struct sock *whole = NULL;

    bpf_probe_read_kernel(&whole, sizeof(void *), &socket);
    return whole;
}

/* A socket from before an attach has no owner yet, or has that of an earlier attach. Nothing about
 * it has been judged, so its packets are; but what is connected carries on. */
static __always_inline struct socket_owner *socket_claim(struct bpf_sock *socket, __u64 cgroup)
{
    const bool is_connected = socket->type == SOCK_DGRAM && socket->state == BPF_TCP_ESTABLISHED;
    struct socket_owner *owner =
        bpf_sk_storage_get(&owners, socket, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

    if (owner && owner->cgroup != cgroup) {
        owner->recheck |= !is_connected;
        owner->cgroup = cgroup;
    }
    return owner;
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

    const struct socket_owner *owner = bpf_sk_storage_get(&owners, socket, NULL, 0);
    const bool is_marked = owner && owner->cgroup == cgroup;
    const struct sock *whole = is_marked ? NULL : socket_whole(socket);
    const struct cgroup *maker = whole ? BPF_CORE_READ(whole, sk_cgrp_data.cgroup) : NULL;

    bpf_sk_release(socket);
    return is_marked || sandbox_contains(cgroup, maker) ? RECEIVER_OWN : RECEIVER_OTHER;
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

enum passage { PASSAGE_REFUSED, PASSAGE_SPARED, PASSAGE_ALLOWED };

/* Whether an answer for a name has opened it. Entries expire here, so that they do with no
 * supervisor too. */
VERIFIED_ONCE int socket_is_opened(__u64 cgroup, const struct endpoint *to, int takes_spared)
{
    if (!to)
        return false;

    const struct opening_key key = {
        cgroup, { to->address_be[0], to->address_be[1], to->address_be[2], to->address_be[3] }
    };
    const struct opening *opening = bpf_map_lookup_elem(&openings, &key);
    const __u16 port = bpf_ntohs(to->port_be);

    if (!opening)
        return false;

    const __u32 now_s = bpf_ktime_get_boot_ns() / NS_PER_S;

#pragma clang loop unroll(disable)
    for (__u32 i = 0; i < OPENING_RANGES && i < opening->range_count; i++) {
        const struct opening_range *range = &opening->ranges[i];

        if (port >= range->low && port <= range->high && now_s < range->until_s &&
            (takes_spared || !range->is_spared))
            return true;
    }
    return false;
}

struct reach {
    __u32 rule;
    __u32 is_unlisted; /* no rule denies it */
};

/* Returns an enum passage. A rule that denies the address beats any name. */
VERIFIED_ONCE int socket_reach(const struct sandbox_entry *box, const struct endpoint *to,
                               struct reach *out)
{
    if (!box || !out)
        return PASSAGE_REFUSED;

    const __u32 rights = table_judge_endpoint(box->table, to, false, &out->rule);

    if (rights & TABLE_BIT(TABLE_NET))
        return PASSAGE_ALLOWED;
    out->is_unlisted = out->rule == 0 || (rights & TABLE_OPENABLE);
    if (out->is_unlisted && socket_is_opened(box->cgroup, to, false)) {
        out->rule = 0;
        return PASSAGE_ALLOWED;
    }
    return (rights & TABLE_SPARED(TABLE_BIT(TABLE_NET))) ||
                   ((rights & TABLE_SPARABLE) && socket_is_opened(box->cgroup, to, true))
               ? PASSAGE_SPARED
               : PASSAGE_REFUSED;
}

static __always_inline void socket_report(const struct sandbox_entry *box, struct attempt attempt,
                                          const struct endpoint *endpoint, __u32 rule)
{
    attempt.endpoint = *endpoint;
    attempt.rule = rule;
    report_denial(box, &attempt, NULL, NULL);
}

/* What is spared is only reported. */
static __always_inline int socket_refuse(const struct sandbox_entry *box, struct attempt attempt,
                                         const struct endpoint *endpoint, __u32 rule,
                                         bool is_spared)
{
    attempt.traits = is_spared ? ATTEMPT_SPARED : 0;
    socket_report(box, attempt, endpoint, rule);
    return is_spared ? SOCKET_ALLOW : SOCKET_REFUSE;
}

/* Reports what was allowed, if that is asked for. */
static __always_inline void socket_note(const struct sandbox_entry *box, enum denial_op op,
                                        const struct endpoint *endpoint, __u32 rule)
{
    if (box->flags & SANDBOX_AUDIT_NET)
        socket_report(box,
                      op == DENIAL_LISTEN ? (struct attempt){ .op = op, .cause = CAUSE_ALLOWED }
                                          : attempt_of(op, CAUSE_ALLOWED),
                      endpoint, rule);
}
