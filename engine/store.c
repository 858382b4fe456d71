/* engine/store.c: share out the one array that holds every sandbox's table. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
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

int store_map(const struct engine *engine, const struct sandbox_entry *entry, uint32_t **out_cells,
              struct error *err)
{
    const size_t size = entry->table_cells * sizeof(uint32_t);
    uint32_t *cells = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, engine->fds[PIN_TABLES],
                           (off_t)(entry->table * sizeof(uint32_t)));

    if (cells == MAP_FAILED)
        return error_set(err, errno, "cannot map the kernel's table store: %m");
    madvise(cells, size, MADV_DONTFORK);
    *out_cells = cells;
    return 0;
}

void store_unmap(uint32_t *cells, const struct sandbox_entry *entry)
{
    munmap(cells, entry->table_cells * sizeof(uint32_t));
}

int store_fill(const struct engine *engine, const struct table *table, struct sandbox_entry *entry,
               uint32_t **out_cells, struct error *err)
{
    if (table->count <= TABLE_COLUMN_VERDICT || table->count > TABLE_MAX_CELLS)
        return error_set(err, EINVAL, "the compiled policy has an impossible size");
    entry->table_cells = (uint32_t)table->count;
    if (find_room(engine, entry->table_cells, &entry->table, err) < 0 ||
        store_map(engine, entry, out_cells, err) < 0)
        return error_result(err);
    memcpy(*out_cells, table->cells, table->count * sizeof(uint32_t));
    return 0;
}

void store_join(struct engine *engine, struct confinement *confinement, uint32_t *cells)
{
    struct confinement **link = &engine->confinements;

    while (*link && (*link)->entry.table < confinement->entry.table)
        link = &(*link)->next;
    confinement->cells = cells;
    confinement->next = *link;
    *link = confinement;
}

void store_leave(struct engine *engine, struct confinement *confinement)
{
    struct confinement **link = &engine->confinements;

    while (*link != confinement)
        link = &(*link)->next;
    *link = confinement->next;
    store_unmap(confinement->cells, &confinement->entry);
}
