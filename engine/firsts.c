/* engine/firsts.c: which real paths a sandbox has been reported to read or change. The kernel knows
 * them only as a call spelt them. */
#include <bpf/bpf.h>
#include <sodium/crypto_shorthash.h>
#include <string.h>

#include "engine/internal.h"

static uint64_t key_of(const struct confinement *confinement, const char *path, bool is_read)
{
    const uint64_t secret[] = { confinement->entry.seed, is_read };
    uint64_t key;

    crypto_shorthash((uint8_t *)&key, (const uint8_t *)path, strlen(path), (const uint8_t *)secret);
    return key;
}

bool engine_has_met(const struct engine *engine, const struct confinement *confinement,
                    const char *path, bool is_read)
{
    return bpf_map_lookup_elem(engine->fds[PIN_FIRSTS],
                               &(uint64_t){ key_of(confinement, path, is_read) },
                               &(uint32_t){ 0 }) == 0;
}

void engine_meet(struct engine *engine, const struct confinement *confinement, const char *path,
                 bool is_read)
{
    bpf_map_update_elem(engine->fds[PIN_FIRSTS], &(uint64_t){ key_of(confinement, path, is_read) },
                        &(uint32_t){ 0 }, BPF_ANY);
}
