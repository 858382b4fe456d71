/* tests/fuzz/dns_fuzz.c: any bytes as a sandbox's query, and as a server's reply. */
#include "agent/daemon/resolver/packet.h"
#include "base/arena.h"
#include "base/scope.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What goes upstream is the name that was judged. */
static void check_query(struct arena *arena, const ldns_pkt *query)
{
    SCOPED(packet_free) ldns_pkt *forwarded = packet_for_upstream(query);
    const struct packet_bytes wire = packet_encode(arena, forwarded);
    SCOPED(packet_free) ldns_pkt *arrived = packet_parse(wire.bytes, wire.size, false);
    SCOPED(packet_free) ldns_pkt *loopback = packet_of_loopback(query);

    if (packet_is_lookup(query) &&
        (!arrived || strcmp(packet_name(arena, ldns_rr_owner(packet_question(arrived))),
                            packet_name(arena, ldns_rr_owner(packet_question(query)))) != 0))
        abort();
    packet_reply(arena, query, LDNS_RCODE_NOERROR, loopback, false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(packet_free) ldns_pkt *query = packet_parse(data, size, false);
    SCOPED(packet_free) ldns_pkt *reply = packet_parse(data, size, true);

    if (query)
        check_query(&arena, query);
    if (reply) {
        packet_follow(&arena, reply);
        packet_reply(&arena, reply, LDNS_RCODE_NOERROR, reply, size % 2);
    }
    return 0;
}
