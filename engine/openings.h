/* engine/openings.h: a sandbox's resolver as the kernel knows it, and the addresses that it
 * opens. */
#pragma once
#include "engine/engine.h"
#include "policy/names.h"

struct arena;

enum {
    OPENINGS_PER_SANDBOX = 4096,
    OPENINGS_PER_USER = OPENINGS_MAX / 4, /* but for root */
    OPENINGS_GRACE_S = 300,               /* programs keep an address past its TTL */
    OPENINGS_MAX_TTL_S = 86400,
};

/* Steers the sandbox's queries to these bound sockets, any of which may be -1, and marks them as
 * its own. They then take nobody else's, and whoever binds one of their ports later gets
 * nothing. */
int openings_steer(struct engine *engine, struct confinement *confinement,
                   const int fds[RESOLVER_SOCKETS], struct error *err);

/* Who last sent the resolver a query from that port; 0 if that is not known. */
uint32_t openings_asker(const struct engine *engine, const struct confinement *confinement,
                        bool is_tcp, uint16_t port);

struct opening_request {
    const uint8_t *address; /* 16 bytes; IPv4 as ::ffff:a.b.c.d */
    const char *name;
    uint32_t ttl_s;
    const struct name_ports
        *ports; /* with none, only the name is kept, and only if there is room */
    size_t port_count;
    const struct name_ports *spared; /* what the enforced layers alone would open */
    size_t spared_count;
    size_t others_count; /* of the same user's other sandboxes */
};

size_t openings_count(const struct confinement *confinement);

/* In force on return. -ENOSPC if the sandbox's table, or the address's list of ports, is full. */
int openings_add(struct engine *engine, struct confinement *confinement,
                 const struct opening_request *request);

/* The name that the address was last looked up by, or NULL. */
const char *openings_name(struct arena *arena, const struct engine *engine,
                          const struct confinement *confinement, const struct endpoint *endpoint);

/* Frees the room of what has expired. Call it now and then; the kernel keeps the time itself. */
void openings_expire(struct engine *engine);
