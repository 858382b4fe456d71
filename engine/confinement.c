/* engine/confinement.c: give a cgroup a place in the kernel's maps, and take it away. */
#include <bpf/bpf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "base/error.h"
#include "base/scope.h"
#include "engine/internal.h"

enum { PAGE_CELLS = 4096 / sizeof(uint32_t) };

static uint32_t whole_pages(uint32_t cells)
{
    return (cells + PAGE_CELLS - 1) / PAGE_CELLS * PAGE_CELLS;
}

/* The first gap in the store that is large enough. */
static int find_room(const struct engine *engine, uint32_t cells, uint32_t *out, struct error *err)
{
    uint32_t start = 0;

    for (const struct confinement *each = engine->confinements;
         each && each->entry.table - start < cells; each = each->next)
        start = each->entry.table + whole_pages(each->entry.table_cells);
    if (TABLE_STORE_CELLS - start < cells)
        return error_set(err, ENOSPC,
                         "the running sandboxes' policies fill all %zu MiB of the kernel's table "
                         "store; end some, or use fewer rules",
                         TABLE_STORE_CELLS * sizeof(uint32_t) >> 20);
    *out = start;
    return 0;
}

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
static int put_shortcut(const struct engine *engine, uint64_t cgroup,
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

int confinement_publish(const struct engine *engine, const struct sandbox_entry *entry)
{
    return bpf_map_update_elem(engine->fds[PIN_SANDBOXES], &entry->cgroup, entry, BPF_ANY)
               ?: put_shortcut(engine, entry->cgroup, entry);
}

static int withdraw(const struct engine *engine, uint64_t cgroup)
{
    return put_shortcut(engine, cgroup, NULL)
               ?: bpf_map_delete_elem(engine->fds[PIN_SANDBOXES], &cgroup);
}

static void forget(struct engine *engine, struct confinement *confinement)
{
    struct confinement **link = &engine->confinements;

    while (*link != confinement)
        link = &(*link)->next;
    *link = confinement->next;
    program_let_go(&confinement->links);
    munmap(confinement->cells, confinement->entry.table_cells * sizeof(uint32_t));
    free(confinement);
}

static struct confinement *enlist(struct engine *engine, const struct engine_request *request,
                                  const struct sandbox_entry *entry, struct error *err)
{
    const size_t size = entry->table_cells * sizeof(uint32_t);
    uint32_t *cells = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, engine->fds[PIN_TABLES],
                           (off_t)(entry->table * sizeof(uint32_t)));
    struct confinement **link = &engine->confinements;

    if (cells == MAP_FAILED) {
        error_describe(err, errno, "cannot map the kernel's table store: %m");
        return NULL;
    }
    madvise(cells, size, MADV_DONTFORK);
    while (*link && (*link)->entry.table < entry->table)
        link = &(*link)->next;

    struct confinement *confinement = memory_or_abort(malloc(sizeof(*confinement)));

    *confinement = (struct confinement){ .next = *link,
                                         .entry = *entry,
                                         .cells = cells,
                                         .listener = request->listener,
                                         .owner = request->owner,
                                         .repeats_fd = request->repeats_fd,
                                         .is_covered = request->is_covered };
    *link = confinement;
    return confinement;
}

int engine_confine(struct engine *engine, const struct engine_request *request,
                   struct confinement **out, struct error *err)
{
    struct sandbox_entry entry = { .cgroup = request->cgroup,
                                   .table_cells = (uint32_t)request->table.count,
                                   .flags = request->flags };

    if (request->table.count <= TABLE_COLUMN_VERDICT || request->table.count > TABLE_MAX_CELLS)
        return error_set(err, EINVAL, "the compiled policy has an impossible size");
    if (engine_attach_for(engine, entry.flags, err) < 0)
        return error_result(err);
    if (getrandom(&entry.seed, sizeof(entry.seed), 0) < 0)
        return error_set(err, errno, "cannot get random bytes: %m");
    if (find_slot(engine, &entry.slot, err) < 0 ||
        find_room(engine, entry.table_cells, &entry.table, err) < 0)
        return error_result(err);

    struct confinement *confinement = enlist(engine, request, &entry, err);

    if (!confinement)
        return error_result(err);
    memcpy(confinement->cells, request->table.cells, entry.table_cells * sizeof(uint32_t));
    denials_reset(engine, entry.slot);
    if (confinement_publish(engine, &entry) < 0) {
        error_describe(err, errno, "cannot register the sandbox with the kernel: %m");
        withdraw(engine, entry.cgroup);
        forget(engine, confinement);
        return error_result(err);
    }
    *out = confinement;
    return 0;
}

int engine_adopt(struct engine *engine, const struct engine_request *request,
                 struct confinement **out, struct error *err)
{
    struct sandbox_entry entry;

    if (bpf_map_lookup_elem(engine->fds[PIN_SANDBOXES], &request->cgroup, &entry) < 0)
        return error_set(err, errno, "the kernel holds no policy for it");

    struct confinement *confinement = enlist(engine, request, &entry, err);

    if (!confinement)
        return error_result(err);
    denials_recall(engine, confinement);
    *out = confinement;
    return engine_attach_for(engine, entry.flags, err);
}

bool engine_is_lifted(const struct confinement *confinement)
{
    return confinement->entry.flags & SANDBOX_LIFTED;
}

struct confinement *confinement_of(const struct engine *engine, uint64_t cgroup)
{
    struct confinement *each = engine->confinements;

    while (each && each->entry.cgroup != cgroup)
        each = each->next;
    return each;
}

void engine_finish_adopting(struct engine *engine)
{
    uint64_t kept = 0, next;

    cover_sweep(engine, NULL);
    while (bpf_map_get_next_key(engine->fds[PIN_SANDBOXES], kept ? &kept : NULL, &next) == 0)
        if (confinement_of(engine, next) || withdraw(engine, next) < 0)
            kept = next;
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
        confinement->entry.flags = SANDBOX_LIFTED;
        confinement_publish(engine, &confinement->entry);
        cover_sweep(engine, confinement);
    }
    denials_finish(engine, confinement);
    withdraw(engine, confinement->entry.cgroup);

    const bool has_openings = confinement->opening_count > 0;

    forget(engine, confinement);
    if (has_openings)
        openings_sweep(engine, NULL);
}
