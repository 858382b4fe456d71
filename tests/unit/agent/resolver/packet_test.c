/* tests/unit/agent/resolver/packet_test.c: what goes upstream, what is believed, and what comes
 * back. */
#include "agent/daemon/resolver/packet.h"
#include "base/arena.h"
#include "tests/unit/policy/named_rows.h"

static ldns_pkt *query_for(const char *name)
{
    ldns_pkt *query = NULL;

    assert_int_equal(
        ldns_pkt_query_new_frm_str(&query, name, LDNS_RR_TYPE_A, LDNS_RR_CLASS_IN, LDNS_RD),
        LDNS_STATUS_OK);
    return query;
}

static void add_record(ldns_pkt *packet, ldns_pkt_section section, const char *text)
{
    ldns_rr *record = NULL;

    assert_int_equal(ldns_rr_new_frm_str(&record, text, 0, NULL, NULL), LDNS_STATUS_OK);
    ldns_pkt_push_rr(packet, section, record);
}

static const struct row {
    const char *written, *name;
} rows[] = {
    { "WwW.Example.COM.", "www.example.com" },
    { "_srv.a-b.test", "_srv.a-b.test" },
    { "evil\\.github.com", "evil\\046github.com" },
    { "a\\000\\027\\255.test", "a\\000\\027\\255.test" },
    { ".", "." },
};

static void check_name(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct row *row = *state;
    SCOPED(packet_free) ldns_pkt *query = query_for(row->written);

    assert_string_equal(packet_name(&arena, ldns_rr_owner(packet_question(query))), row->name);
}

static void only_the_question_goes_upstream(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(packet_free) ldns_pkt *query = query_for("AlLoWeD.test");

    (void)state;
    add_record(query, LDNS_SECTION_ADDITIONAL, "secret.test. 1 IN TXT secret");
    ldns_pkt_set_edns_udp_size(query, 4096);
    ldns_pkt_set_edns_data(
        query, ldns_rdf_new_frm_data(LDNS_RDF_TYPE_UNKNOWN, 10, "\xff\x00\x00\x06secret"));

    SCOPED(packet_free) ldns_pkt *forwarded = packet_for_upstream(query);
    const struct packet_bytes wire = packet_encode(&arena, forwarded);

    assert_non_null(memmem(wire.bytes, wire.size, "allowed", strlen("allowed")));
    assert_null(memmem(wire.bytes, wire.size, "secret", strlen("secret")));
    assert_true(ldns_pkt_edns(forwarded));
}

static void only_the_chain_is_believed(void **state)
{
    static const uint8_t expected[16] = { [10] = 0xff, 0xff, 192, 0, 2, 1 };
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(packet_free) ldns_pkt *reply = query_for("a.test");

    (void)state;
    add_record(reply, LDNS_SECTION_ANSWER, "C.test. 7 IN A 192.0.2.1");
    add_record(reply, LDNS_SECTION_ANSWER, "other.test. 7 IN A 192.0.2.2");
    add_record(reply, LDNS_SECTION_ANSWER, "b.test. 7 IN CNAME c.test.");
    add_record(reply, LDNS_SECTION_ANSWER, "a.test. 7 IN CNAME b.test.");
    add_record(reply, LDNS_SECTION_ADDITIONAL, "c.test. 7 IN A 192.0.2.3");

    const struct packet_findings findings = packet_follow(&arena, reply);

    assert_int_equal(findings.alias_count, 2);
    assert_string_equal(findings.aliases[1], "c.test");
    assert_int_equal(findings.address_count, 1);
    assert_memory_equal(findings.addresses[0]->address.data, expected, sizeof(expected));
    assert_int_equal(findings.addresses[0]->ttl_s, 7);
}

static void a_loop_of_aliases_ends(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(packet_free) ldns_pkt *reply = query_for("a.test");

    (void)state;
    add_record(reply, LDNS_SECTION_ANSWER, "a.test. 7 IN CNAME a.test.");
    assert_int_equal(packet_follow(&arena, reply).alias_count, PACKET_MAX_CHAIN);
}

static void a_reply_fits_what_the_client_takes(void **state)
{
    enum { RECORDS = 60 };
    static const struct {
        uint16_t offered;
        bool is_tcp, is_cut;
    } clients[] = {
        { 0, false, true }, { 600, false, true }, { 1232, false, false }, { 0, true, false }
    };
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(packet_free) ldns_pkt *upstream = query_for("a.test");

    (void)state;
    for (int i = 0; i < RECORDS; i++)
        add_record(upstream, LDNS_SECTION_ANSWER,
                   arena_printf(&arena, "a.test. 7 IN A 192.0.2.%d", i));
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        SCOPED(packet_free) ldns_pkt *query = query_for("A.test");

        ldns_pkt_set_edns_udp_size(query, clients[i].offered);

        const struct packet_bytes wire =
            packet_reply(&arena, query, LDNS_RCODE_NOERROR, upstream, clients[i].is_tcp);
        SCOPED(packet_free) ldns_pkt *reply = packet_parse(wire.bytes, wire.size, true);

        assert_true(packet_answers(reply, query));
        assert_int_equal(ldns_pkt_tc(reply), clients[i].is_cut);
        assert_int_equal(ldns_pkt_ancount(reply), clients[i].is_cut ? 0 : RECORDS);
    }
}

int main(void)
{
    struct CMUnitTest names[COUNT_OF(rows)];
    const struct CMUnitTest others[] = {
        cmocka_unit_test(only_the_question_goes_upstream),
        cmocka_unit_test(only_the_chain_is_believed),
        cmocka_unit_test(a_loop_of_aliases_ends),
        cmocka_unit_test(a_reply_fits_what_the_client_takes),
    };

    NAME_ROWS(names, rows, written, check_name);
    return cmocka_run_group_tests(names, NULL, NULL) + cmocka_run_group_tests(others, NULL, NULL);
}
