/* agent/daemon/resolver/packet.c: read and make DNS messages. */
#include "agent/daemon/resolver/packet.h"

#include <ctype.h>
#include <sys/random.h>

#include "base/arena.h"
#include "base/scope.h"
#include "sandbox/record.h"

enum {
    PLAIN_UDP_SIZE = 512,
    EDNS_UDP_SIZE = 1232,
    ADDRESS_BYTES = 16,
    IPV4_BYTES = 4,
    ESCAPE_LENGTH = 4
};

void packet_free(ldns_pkt **packet)
{
    ldns_pkt_free(*packet);
}

ldns_pkt *packet_parse(const uint8_t *bytes, size_t size, bool is_reply)
{
    SCOPED(packet_free) ldns_pkt *packet = NULL;

    if (ldns_wire2pkt(&packet, bytes, size) != LDNS_STATUS_OK || ldns_pkt_qr(packet) != is_reply ||
        ldns_rr_list_rr_count(ldns_pkt_question(packet)) != 1)
        return NULL;
    return MOVE(packet, NULL);
}

const ldns_rr *packet_question(const ldns_pkt *packet)
{
    return ldns_rr_list_rr(ldns_pkt_question(packet), 0);
}

char *packet_name(struct arena *arena, const ldns_rdf *name)
{
    const uint8_t *at = ldns_rdf_data(name), *end = at + ldns_rdf_size(name);
    char *text = arena_alloc(arena, ldns_rdf_size(name) * ESCAPE_LENGTH + 2), *out = text;

    while (at<end && * at> 0 && *at < end - at) {
        if (out > text)
            *out++ = '.';
        for (const uint8_t *last = at + *at; at < last;) {
            const uint8_t byte = *++at;

            if (isalnum(byte) || byte == '-' || byte == '_')
                *out++ = (char)tolower(byte);
            else
                out += snprintf(out, ESCAPE_LENGTH + 1, "\\%03u", byte);
        }
        at++;
    }
    if (out == text)
        *out = '.';
    return text;
}

bool packet_is_lookup(const ldns_pkt *query)
{
    const ldns_rr *question = packet_question(query);

    return ldns_pkt_get_opcode(query) == LDNS_PACKET_QUERY &&
           ldns_rr_get_class(question) == LDNS_RR_CLASS_IN &&
           ldns_rr_get_type(question) != LDNS_RR_TYPE_AXFR &&
           ldns_rr_get_type(question) != LDNS_RR_TYPE_IXFR;
}

static ldns_pkt *packet_like(const ldns_pkt *query)
{
    ldns_pkt *packet = memory_or_abort(ldns_pkt_new());

    ldns_pkt_push_rr(packet, LDNS_SECTION_QUESTION,
                     memory_or_abort(ldns_rr_clone(packet_question(query))));
    ldns_pkt_set_rd(packet, ldns_pkt_rd(query));
    ldns_pkt_set_cd(packet, ldns_pkt_cd(query));
    if (ldns_pkt_edns(query)) {
        ldns_pkt_set_edns_udp_size(packet, EDNS_UDP_SIZE);
        ldns_pkt_set_edns_do(packet, ldns_pkt_edns_do(query));
    }
    return packet;
}

ldns_pkt *packet_for_upstream(const ldns_pkt *query)
{
    SCOPED(packet_free) ldns_pkt *packet = packet_like(query);
    uint16_t id = 0;

    if (getrandom(&id, sizeof(id), 0) != sizeof(id))
        return NULL;
    ldns_pkt_set_id(packet, id);
    ldns_pkt_set_ad(packet, ldns_pkt_ad(query));
    ldns_dname2canonical(ldns_rr_owner(packet_question(packet)));
    return MOVE(packet, NULL);
}

bool packet_answers(const ldns_pkt *reply, const ldns_pkt *query)
{
    const ldns_rr *answered = packet_question(reply), *asked = packet_question(query);

    return ldns_pkt_id(reply) == ldns_pkt_id(query) &&
           ldns_rr_get_type(answered) == ldns_rr_get_type(asked) &&
           ldns_rr_get_class(answered) == ldns_rr_get_class(asked) &&
           ldns_dname_compare(ldns_rr_owner(answered), ldns_rr_owner(asked)) == 0;
}

static void add_address(struct arena *arena, const ldns_rr *record,
                        struct packet_findings *findings)
{
    const ldns_rdf *data = ldns_rr_rdf(record, 0);
    const size_t size = ldns_rr_get_type(record) == LDNS_RR_TYPE_A ? IPV4_BYTES : ADDRESS_BYTES;
    uint8_t address[ADDRESS_BYTES] = { [10] = 0xff, 0xff };

    if (ldns_rdf_size(data) != size)
        return;

    ResolverReport__Address *found =
        RECORD_NEW(arena, ResolverReport__Address, resolver_report__address);

    memcpy(address + ADDRESS_BYTES - size, ldns_rdf_data(data), size);
    found->address =
        (ProtobufCBinaryData){ sizeof(address), arena_copy(arena, address, sizeof(address)) };
    found->ttl_s = ldns_rr_ttl(record);
    ARENA_APPEND(arena, findings->addresses, findings->address_count, found);
}

/* Adds the name's addresses, and returns the name that it is an alias for, if any. */
static const ldns_rdf *follow_name(struct arena *arena, const ldns_rr_list *records,
                                   const ldns_rdf *name, struct packet_findings *findings)
{
    const ldns_rdf *target = NULL;

    for (size_t i = 0; i < ldns_rr_list_rr_count(records); i++) {
        const ldns_rr *record = ldns_rr_list_rr(records, i);
        const ldns_rr_type type = ldns_rr_get_type(record);

        if (ldns_rr_get_class(record) != LDNS_RR_CLASS_IN || ldns_rr_rd_count(record) != 1 ||
            ldns_dname_compare(ldns_rr_owner(record), name) != 0)
            continue;
        if (type == LDNS_RR_TYPE_A || type == LDNS_RR_TYPE_AAAA)
            add_address(arena, record, findings);
        else if (type == LDNS_RR_TYPE_CNAME)
            target = ldns_rr_rdf(record, 0);
    }
    return target;
}

struct packet_findings packet_follow(struct arena *arena, const ldns_pkt *reply)
{
    struct packet_findings findings = { 0 };
    const ldns_rdf *name = ldns_rr_owner(packet_question(reply));

    while ((name = follow_name(arena, ldns_pkt_answer(reply), name, &findings)) &&
           findings.alias_count < PACKET_MAX_CHAIN)
        findings.aliases[findings.alias_count++] = packet_name(arena, name);
    return findings;
}

ldns_pkt *packet_of_loopback(const ldns_pkt *query)
{
    const ldns_rr *question = packet_question(query);
    const bool is_ipv4 = ldns_rr_get_type(question) == LDNS_RR_TYPE_A;
    ldns_pkt *reply = memory_or_abort(ldns_pkt_new());

    if (is_ipv4 || ldns_rr_get_type(question) == LDNS_RR_TYPE_AAAA) {
        ldns_rr *record = memory_or_abort(ldns_rr_clone(question));

        ldns_rr_set_question(record, false);
        ldns_rr_set_ttl(record, 0);
        ldns_rr_push_rdf(
            record, memory_or_abort(is_ipv4 ? ldns_rdf_new_frm_str(LDNS_RDF_TYPE_A, "127.0.0.1")
                                            : ldns_rdf_new_frm_str(LDNS_RDF_TYPE_AAAA, "::1")));
        ldns_pkt_push_rr(reply, LDNS_SECTION_ANSWER, record);
    }
    return reply;
}

struct packet_bytes packet_encode(struct arena *arena, const ldns_pkt *packet)
{
    struct packet_bytes encoded = { 0 };
    uint8_t *bytes = NULL;
    size_t size = 0;

    if (ldns_pkt2wire(&bytes, packet, &size) == LDNS_STATUS_OK && size <= PACKET_MAX)
        encoded = (struct packet_bytes){ arena_copy(arena, bytes, size), size };
    free(bytes);
    return encoded;
}

static void copy_section(ldns_pkt *reply, ldns_pkt_section section, const ldns_rr_list *records)
{
    for (size_t i = 0; i < ldns_rr_list_rr_count(records); i++)
        ldns_pkt_push_rr(reply, section,
                         memory_or_abort(ldns_rr_clone(ldns_rr_list_rr(records, i))));
}

static ldns_pkt *bare_reply(const ldns_pkt *query, ldns_pkt_rcode code)
{
    ldns_pkt *reply = packet_like(query);

    ldns_pkt_set_id(reply, ldns_pkt_id(query));
    ldns_pkt_set_opcode(reply, ldns_pkt_get_opcode(query));
    ldns_pkt_set_qr(reply, true);
    ldns_pkt_set_ra(reply, true);
    ldns_pkt_set_rcode(reply, code);
    return reply;
}

struct packet_bytes packet_reply(struct arena *arena, const ldns_pkt *query, ldns_pkt_rcode code,
                                 const ldns_pkt *upstream, bool is_tcp)
{
    const size_t offered = ldns_pkt_edns(query) ? ldns_pkt_edns_udp_size(query) : 0;
    const size_t room = is_tcp ? PACKET_MAX : offered < PLAIN_UDP_SIZE ? PLAIN_UDP_SIZE : offered;
    SCOPED(packet_free) ldns_pkt *reply = bare_reply(query, code);

    if (upstream) {
        ldns_pkt_set_aa(reply, ldns_pkt_aa(upstream));
        ldns_pkt_set_ad(reply, ldns_pkt_ad(upstream));
        copy_section(reply, LDNS_SECTION_ANSWER, ldns_pkt_answer(upstream));
        copy_section(reply, LDNS_SECTION_AUTHORITY, ldns_pkt_authority(upstream));
        copy_section(reply, LDNS_SECTION_ADDITIONAL, ldns_pkt_additional(upstream));
    }

    const struct packet_bytes whole = packet_encode(arena, reply);

    if (whole.size > 0 && whole.size <= room)
        return whole;

    SCOPED(packet_free) ldns_pkt *cut = bare_reply(query, is_tcp ? LDNS_RCODE_SERVFAIL : code);

    ldns_pkt_set_tc(cut, !is_tcp);
    return packet_encode(arena, cut);
}
