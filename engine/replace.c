/* engine/replace.c: swap a live sandbox's table for another. */
#include <bpf/bpf.h>

#include "base/error.h"
#include "base/scope.h"
#include "engine/internal.h"

/* An update to a map of maps returns only when every program that was running has ended. */
struct fence {
    int outer_fd, inner_fd;
};

static void fence_close(struct fence *fence)
{
    scope_close(&fence->outer_fd);
    scope_close(&fence->inner_fd);
}

static int fence_wait(const struct fence *fence)
{
    return bpf_map_update_elem(fence->outer_fd, &(uint32_t){ 0 }, &fence->inner_fd, BPF_ANY);
}

static int fence_open(struct fence *fence, struct error *err)
{
    const uint32_t word = sizeof(uint32_t);

    fence->inner_fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, word, word, 1, NULL);

    const struct bpf_map_create_opts options = { .sz = sizeof(options),
                                                 .inner_map_fd = (uint32_t)fence->inner_fd };

    if (fence->inner_fd >= 0)
        fence->outer_fd = bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, NULL, word, word, 1, &options);
    return fence->outer_fd < 0 ? error_set(err, errno, "cannot make a map: %m") : 0;
}

/* The addresses are closed first, and every hook has seen that: the new table might lack the deny
 * that kept one of them shut. The shortcut is not written at a stroke, so it is out of use while
 * the entry changes. */
static int swap(struct engine *engine, const struct confinement *confinement,
                const struct sandbox_entry *entry, const struct name_rules *names,
                const struct fence *fence)
{
    return (names ? openings_narrow(engine, confinement, names) : 0)
               ?: confinement_put_shortcut(engine, entry->cgroup, NULL)
               ?: fence_wait(fence)
               ?: bpf_map_update_elem(engine->fds[PIN_SANDBOXES], &entry->cgroup, entry, BPF_EXIST);
}

int engine_replace(struct engine *engine, struct confinement *confinement,
                   const struct engine_change *change, struct error *err)
{
    SCOPED(fence_close) struct fence fence = { -1, -1 };
    struct sandbox_entry entry = confinement->entry;
    uint32_t *cells = NULL;

    entry.flags = change->flags;
    if (fence_open(&fence, err) < 0 || engine_attach_for(engine, entry.flags, err) < 0 ||
        store_fill(engine, &change->table, &entry, &cells, err) < 0)
        return error_result(err);
    if (swap(engine, confinement, &entry, change->names, &fence) < 0) {
        error_describe(err, errno, "cannot give the kernel the new policy: %m");
        store_unmap(cells, &entry);
        return error_result(err);
    }
    /* Only then may the old table's room be given to another. */
    fence_wait(&fence);
    store_leave(engine, confinement);
    confinement->entry = entry;
    store_join(engine, confinement, cells);
    confinement_put_shortcut(engine, entry.cgroup, &entry);
    return 0;
}
