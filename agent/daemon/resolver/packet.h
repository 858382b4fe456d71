/* agent/daemon/resolver/packet.h: read and make DNS messages. No I/O, and no state. */
#pragma once
#include <stdbool.h> /* before ldns, which would define its own */

#include <ldns/ldns.h>

#include "protocol/resolver.pb-c.h"

struct arena;

enum { PACKET_MAX = 65535, PACKET_MAX_CHAIN = 16 };

struct packet_bytes {
    uint8_t *bytes;
    size_t size; /* 0 if it could not be made */
};

/* Fits SCOPED(). */
void packet_free(ldns_pkt **packet);

/* NULL unless it is a message with one question, that goes the given way. */
ldns_pkt *packet_parse(const uint8_t *bytes, size_t size, bool is_reply);

const ldns_rr *packet_question(const ldns_pkt *packet);

/* As policy/names.h wants it. Any byte but a letter, a digit, '-' or '_' is written \DDD, so that a
 * dot within a label cannot pass for the start of an allowed domain. The root is ".". */
char *packet_name(struct arena *arena, const ldns_rdf *name);

/* Whether it is a plain lookup: not an update, a zone transfer or another class. */
bool packet_is_lookup(const ldns_pkt *query);

/* The question alone, in lower case and under a new id. Nothing else that the sandbox wrote goes
 * on, so that no other record or option can carry data, or a second name, out. */
ldns_pkt *packet_for_upstream(const ldns_pkt *query);

bool packet_answers(const ldns_pkt *reply, const ldns_pkt *query);

/* Where the question's name leads, by the answer section's CNAMEs. Other records are ignored. */
struct packet_findings {
    char *aliases[PACKET_MAX_CHAIN];
    size_t alias_count;
    ResolverReport__Address **addresses;
    size_t address_count;
};
struct packet_findings packet_follow(struct arena *arena, const ldns_pkt *reply);

/* A stand-in for an upstream's reply, which says that the name is loopback. */
ldns_pkt *packet_of_loopback(const ldns_pkt *query);

struct packet_bytes packet_encode(struct arena *arena, const ldns_pkt *packet);

/* The reply to `query`, with the records of `upstream` if that is not NULL. One that is too large
 * for a datagram is marked as truncated and has none. */
struct packet_bytes packet_reply(struct arena *arena, const ldns_pkt *query, ldns_pkt_rcode code,
                                 const ldns_pkt *upstream, bool is_tcp);
