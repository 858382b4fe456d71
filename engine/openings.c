/* engine/openings.c: a sandbox's resolver as the kernel knows it, and the addresses that it
 * opens. */
#include "engine/openings.h"

#include <bpf/bpf.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/scope.h"
#include "engine/internal.h"

enum { SWEEP_EVERY_MS = 10000 };

int openings_steer(struct engine *engine, struct confinement *confinement,
                   const int fds[RESOLVER_SOCKETS], struct error *err)
{
    struct sandbox_entry *entry = &confinement->entry;
    const struct socket_owner owner = { .cgroup = entry->cgroup };

    for (enum resolver_socket i = 0; i < RESOLVER_SOCKETS; i++) {
        struct sockaddr_in6 bound = { 0 }; /* the port lies at the same place for IPv4 */
        socklen_t size = sizeof(bound);
        const int filter_fd =
            engine->fds[i == RESOLVER_TCP4 || i == RESOLVER_TCP6 ? PIN_TCP_FILTER : PIN_UDP_FILTER];

        if (fds[i] >= 0 &&
            (getsockname(fds[i], (struct sockaddr *)&bound, &size) < 0 ||
             setsockopt(fds[i], SOL_SOCKET, SO_ATTACH_BPF, &filter_fd, sizeof(filter_fd)) < 0 ||
             bpf_map_update_elem(engine->fds[PIN_OWNERS], &fds[i], &owner, BPF_ANY) < 0))
            return error_set(err, errno, "cannot mark the resolver's socket: %m");
        entry->resolver_ports_be[i] = bound.sin6_port;
    }
    if (confinement_publish(engine, entry) < 0)
        return error_set(err, errno, "cannot tell the kernel of the resolver: %m");
    return 0;
}

uint32_t openings_asker(const struct engine *engine, const struct confinement *confinement,
                        bool is_tcp, uint16_t port)
{
    const struct asker_key key = { confinement->entry.cgroup, htons(port),
                                   is_tcp ? IPPROTO_TCP : IPPROTO_UDP, 0 };
    uint32_t pid = 0;

    return bpf_map_lookup_elem(engine->fds[PIN_ASKERS], &key, &pid) == 0 ? pid : 0;
}

static uint32_t now_s(void)
{
    return (uint32_t)(clock_ns(CLOCK_BOOTTIME) / CLOCK_NS_PER_S);
}

static struct opening_key key_of(const struct confinement *confinement, const void *address)
{
    struct opening_key key = { .cgroup = confinement->entry.cgroup };

    memcpy(key.address_be, address, sizeof(key.address_be));
    return key;
}

/* Another name may have opened other ports of the address, each for a time of its own. */
static bool add_range(struct opening *opening, struct name_ports ports, uint32_t until_s,
                      bool is_spared)
{
    struct opening_range *end = opening->ranges + opening->range_count, *place = end;
    const uint32_t now = now_s();

    for (struct opening_range *range = opening->ranges; range < end; range++) {
        if (range->low == ports.low && range->high == ports.high && range->is_spared == is_spared) {
            range->until_s = range->until_s > until_s ? range->until_s : until_s;
            return true;
        }
        if (range->until_s <= now)
            place = range;
    }
    if (place == opening->ranges + OPENING_RANGES)
        return false;
    opening->range_count += place == end;
    *place = (struct opening_range){ ports.low, ports.high, until_s, is_spared };
    return true;
}

size_t openings_count(const struct confinement *confinement)
{
    return confinement->opening_count;
}

static bool has_room(struct engine *engine, struct confinement *confinement, size_t others_count,
                     bool is_bare)
{
    const size_t room =
        MIN(OPENINGS_PER_SANDBOX, OPENINGS_PER_USER - MIN(others_count, OPENINGS_PER_USER));

    if (confinement->opening_count >= room && confinement->bare_opening_count > 0 && !is_bare)
        openings_sweep(engine, confinement);
    return confinement->opening_count < room;
}

int openings_add(struct engine *engine, struct confinement *confinement,
                 const struct opening_request *request)
{
    const struct opening_key key = key_of(confinement, request->address);
    const uint32_t until_s =
        now_s() + (request->ttl_s < OPENINGS_MAX_TTL_S ? request->ttl_s : OPENINGS_MAX_TTL_S) +
        OPENINGS_GRACE_S + 1;
    const bool is_bare = request->port_count + request->spared_count == 0;
    struct opening opening = { 0 };
    const bool is_new = bpf_map_lookup_elem(engine->fds[PIN_OPENINGS], &key, &opening) < 0;

    if (is_new && !has_room(engine, confinement, request->others_count, is_bare))
        return is_bare ? 0 : -ENOSPC;
    for (size_t i = 0; i < request->port_count; i++)
        if (!add_range(&opening, request->ports[i], until_s, false))
            return -ENOSPC;
    for (size_t i = 0; i < request->spared_count; i++)
        if (!add_range(&opening, request->spared[i], until_s, true))
            return -ENOSPC;
    opening.until_s = opening.until_s > until_s ? opening.until_s : until_s;
    snprintf(opening.name, sizeof(opening.name), "%s", request->name);
    if (bpf_map_update_elem(engine->fds[PIN_OPENINGS], &key, &opening, BPF_ANY) < 0)
        return is_bare ? 0 : -ENOSPC;
    confinement->opening_count += is_new;
    confinement->bare_opening_count += is_new && is_bare;
    return 0;
}

const char *openings_name(struct arena *arena, const struct engine *engine,
                          const struct confinement *confinement, const struct endpoint *endpoint)
{
    const struct opening_key key = key_of(confinement, endpoint->address_be);
    struct opening opening;

    if (confinement->opening_count == 0 ||
        bpf_map_lookup_elem(engine->fds[PIN_OPENINGS], &key, &opening) < 0)
        return NULL;
    return arena_strndup(arena, opening.name, sizeof(opening.name));
}

static void keep_ranges(struct opening *opening, const struct opening *wide,
                        const struct name_verdict *verdict, bool are_spared)
{
    for (size_t i = 0; i < wide->range_count && i < OPENING_RANGES; i++) {
        for (size_t j = 0; j < verdict->open_count; j++) {
            const struct name_ports both = { MAX(wide->ranges[i].low, verdict->opens[j].low),
                                             MIN(wide->ranges[i].high, verdict->opens[j].high) };

            if (both.low <= both.high)
                add_range(opening, both, wide->ranges[i].until_s, are_spared);
        }
    }
}

static struct opening narrowed(const struct opening *wide, const struct name_rules *names)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *name = arena_strndup(&arena, wide->name, sizeof(wide->name));
    const struct name_rules enforced = names_enforced(&arena, names);
    const struct name_verdict spared = names_judge(&arena, &enforced, name),
                              allowed = names_judge(&arena, names, name);
    struct opening opening = *wide;

    opening.range_count = 0;
    if (names->audited_layers)
        keep_ranges(&opening, wide, &spared, true);
    keep_ranges(&opening, wide, &allowed, false);
    return opening;
}

int openings_narrow(const struct engine *engine, const struct confinement *confinement,
                    const struct name_rules *names)
{
    const int fd = engine->fds[PIN_OPENINGS];
    struct opening_key key, next;
    struct opening opening;

    for (bool has_more = bpf_map_get_next_key(fd, NULL, &key) == 0; has_more; key = next) {
        has_more = bpf_map_get_next_key(fd, &key, &next) == 0;
        if (key.cgroup != confinement->entry.cgroup || bpf_map_lookup_elem(fd, &key, &opening) < 0)
            continue;

        const struct opening narrow = narrowed(&opening, names);

        if (memcmp(&narrow, &opening, sizeof(narrow)) != 0 &&
            bpf_map_update_elem(fd, &key, &narrow, BPF_EXIST) < 0 &&
            bpf_map_delete_elem(fd, &key) < 0)
            return -errno;
    }
    return 0;
}

static bool is_kept(struct engine *engine, const struct opening_key *key,
                    const struct confinement *crowded)
{
    struct confinement *confinement = confinement_of(engine, key->cgroup);
    struct opening opening;

    if (!confinement || bpf_map_lookup_elem(engine->fds[PIN_OPENINGS], key, &opening) < 0 ||
        opening.until_s <= now_s() || (confinement == crowded && opening.range_count == 0))
        return false;
    confinement->opening_count++;
    confinement->bare_opening_count += opening.range_count == 0;
    return true;
}

void openings_sweep(struct engine *engine, const struct confinement *crowded)
{
    struct opening_key key, next;

    for (struct confinement *each = engine->confinements; each; each = each->next)
        each->opening_count = each->bare_opening_count = 0;
    for (bool has_more = bpf_map_get_next_key(engine->fds[PIN_OPENINGS], NULL, &key) == 0; has_more;
         key = next) {
        has_more = bpf_map_get_next_key(engine->fds[PIN_OPENINGS], &key, &next) == 0;
        if (!is_kept(engine, &key, crowded))
            bpf_map_delete_elem(engine->fds[PIN_OPENINGS], &key);
    }
    engine->openings_swept_ms = clock_monotonic_ms();
}

void openings_expire(struct engine *engine)
{
    if (engine->confinements && clock_monotonic_ms() - engine->openings_swept_ms >= SWEEP_EVERY_MS)
        openings_sweep(engine, NULL);
}
