/* engine/confinement.c: give a cgroup a place in the kernel's maps, and take it away. */
#include <bpf/bpf.h>
#include <string.h>
#include <sys/random.h>

#include "base/error.h"
#include "base/scope.h"
#include "engine/internal.h"

static int find_slot(const struct engine *engine, uint32_t *out, struct error *err)
{
    bool is_taken[SANDBOX_SLOTS] = { false };

    for (const struct confinement *each = engine->confinements; each; each = each->next)
        is_taken[each->entry.slot] = true;

    const bool *vacant = memchr(is_taken, false, sizeof(is_taken));

    if (!vacant)
        return error_set(err, ENOSPC, "%d sandboxes are running, which is the most there can be",
                         SANDBOX_SLOTS);
    *out = (uint32_t)(vacant - is_taken);
    return 0;
}

/* Replaces the cgroup's shortcut, unless another cgroup has that place. An array is not updated at
 * a stroke, so the id that makes a hook believe the rest goes in last. */
int confinement_put_shortcut(const struct engine *engine, uint64_t cgroup,
                             const struct sandbox_entry *entry)
{
    const uint32_t place = SANDBOX_SHORTCUT(cgroup);
    struct sandbox_entry copy;

    if (bpf_map_lookup_elem(engine->fds[PIN_SHORTCUTS], &place, &copy) < 0)
        return -errno;
    if (copy.cgroup != 0 && copy.cgroup != cgroup)
        return 0;
    copy = entry ? *entry : copy;
    copy.cgroup = 0;
    return bpf_map_update_elem(engine->fds[PIN_SHORTCUTS], &place, &copy, BPF_ANY)
               ?: entry ? bpf_map_update_elem(engine->fds[PIN_SHORTCUTS], &place, entry, BPF_ANY)
                        : 0;
}

int confinement_forget_strangers(const struct engine *engine)
{
    struct strangers none = { 0 };

    arc4random_buf(&none.salt, sizeof(none.salt));
    return bpf_map_update_elem(engine->fds[PIN_STRANGERS], &(uint32_t){ 0 }, &none, BPF_ANY);
}

int confinement_publish(const struct engine *engine, const struct sandbox_entry *entry)
{
    return bpf_map_update_elem(engine->fds[PIN_SANDBOXES], &entry->cgroup, entry, BPF_ANY)
               ?: confinement_forget_strangers(engine) ?: confinement_put_shortcut(engine, entry->cgroup, entry);
}

static int withdraw(struct engine *engine, uint64_t cgroup)
{
    const int result = confinement_put_shortcut(engine, cgroup, NULL)
                           ?: bpf_map_delete_elem(engine->fds[PIN_SANDBOXES], &cgroup);

    engine->has_strays |= error_is_shortage(-result);
    return result;
}

void confinement_forget(struct engine *engine, struct confinement *confinement)
{
    store_leave(engine, confinement);
    program_let_go(&confinement->links);
    free(confinement);
}

static struct confinement *enlist(struct engine *engine, const struct engine_request *request,
                                  const struct sandbox_entry *entry, uint32_t *cells)
{
    struct confinement *confinement = memory_or_abort(malloc(sizeof(*confinement)));

    *confinement = (struct confinement){ .entry = *entry,
                                         .listener = request->listener,
                                         .owner = request->owner,
                                         .repeats_fd = request->repeats_fd,
                                         .is_covered = request->is_covered };
    store_join(engine, confinement, cells);
    return confinement;
}

int engine_confine(struct engine *engine, const struct engine_request *request,
                   struct confinement **out, struct error *err)
{
    struct sandbox_entry entry = { .cgroup = request->cgroup, .flags = request->flags };
    uint32_t *cells = NULL;

    if (engine_attach_for(engine, entry.flags, err) < 0)
        return error_result(err);
    if (getrandom(&entry.seed, sizeof(entry.seed), 0) < 0)
        return error_set(err, errno, "cannot get random bytes: %m");
    if (find_slot(engine, &entry.slot, err) < 0 ||
        store_fill(engine, &request->table, &entry, &cells, err) < 0)
        return error_result(err);

    struct confinement *confinement = enlist(engine, request, &entry, cells);

    denials_reset(engine, entry.slot);
    if (confinement_publish(engine, &entry) < 0) {
        error_describe(err, errno, "cannot register the sandbox with the kernel: %m");
        withdraw(engine, entry.cgroup);
        confinement_forget(engine, confinement);
        return error_result(err);
    }
    *out = confinement;
    return 0;
}

int engine_adopt(struct engine *engine, const struct engine_request *request,
                 struct confinement **out, struct error *err)
{
    struct sandbox_entry entry;
    uint32_t *cells = NULL;

    if (bpf_map_lookup_elem(engine->fds[PIN_SANDBOXES], &request->cgroup, &entry) < 0)
        return error_set(err, errno, "the kernel holds no policy for it");
    if (store_map(engine, &entry, &cells, err) < 0)
        return error_result(err);

    struct confinement *confinement = enlist(engine, request, &entry, cells);

    denials_recall(engine, confinement);
    *out = confinement;
    return engine_attach_for(engine, entry.flags, err);
}

uint32_t engine_flags(const struct confinement *confinement)
{
    return confinement->entry.flags;
}

struct confinement *confinement_of(const struct engine *engine, uint64_t cgroup)
{
    struct confinement *each = engine->confinements;

    while (each && each->entry.cgroup != cgroup)
        each = each->next;
    return each;
}

void confinement_sweep(struct engine *engine)
{
    uint64_t kept = 0, next;

    engine->has_strays = false;
    while (bpf_map_get_next_key(engine->fds[PIN_SANDBOXES], kept ? &kept : NULL, &next) == 0)
        if (confinement_of(engine, next) || withdraw(engine, next) < 0)
            kept = next;
    engine->has_strays |= error_is_shortage(errno);
}

void engine_finish_adopting(struct engine *engine)
{
    cover_sweep(engine, NULL);
    confinement_sweep(engine);
    openings_sweep(engine, NULL);
    for (struct confinement *each = engine->confinements; each; each = each->next)
        denials_disown(engine, each);
}

struct table engine_table(const struct confinement *confinement)
{
    return (struct table){ confinement->cells, confinement->entry.table_cells };
}

void engine_release(struct engine *engine, struct confinement *confinement)
{
    if (!confinement)
        return;
    /* The entry goes last, so that if we are killed, the next supervisor finishes the count. */
    if (confinement->is_covered) {
        confinement->entry.flags = SANDBOX_LIFTED | (confinement->entry.flags & SANDBOX_ODD);
        confinement_publish(engine, &confinement->entry);
        cover_sweep(engine, confinement);
    }
    denials_finish(engine, confinement);
    withdraw(engine, confinement->entry.cgroup);

    const bool has_openings = confinement->opening_count > 0;

    confinement_forget(engine, confinement);
    if (has_openings)
        openings_sweep(engine, NULL);
}
