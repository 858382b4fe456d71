/* policy/automaton/pack.c: fit sparse rows into each other's gaps. */
#include "policy/automaton/pack.h"

#include "base/arena.h"
#include "base/scope.h"

enum {
    WORD_BITS = 64,
    ROW_CELLS = TABLE_COLUMN_VERDICT + 1,
    RECORD_CELLS = sizeof(struct table_verdict) / sizeof(uint32_t),
    LOOK_BACK = 256, /* gaps further behind the furthest row are given up */
};

struct packer {
    const struct graph *graph;
    uint64_t *taken; /* a bit for each cell */
    uint32_t *row_of;
    uint32_t last_row;
    const struct intern *records;
    const uint32_t *record_of;
};

/* The bits of the 64 cells from `cell`. */
static uint64_t taken_from(const uint64_t *taken, size_t cell)
{
    const uint64_t *word = taken + cell / WORD_BITS;
    const unsigned shift = cell % WORD_BITS;

    return word[0] >> shift | word[1] << 1 << (WORD_BITS - 1 - shift);
}

static void take(uint64_t *taken, size_t cell)
{
    taken[cell / WORD_BITS] |= 1ULL << (cell % WORD_BITS);
}

/* Tries 64 places at a time. */
static uint32_t find_place(const struct packer *packer, const uint32_t *edges, const uint32_t *end)
{
    for (uint32_t row = packer->last_row > LOOK_BACK ? packer->last_row - LOOK_BACK : 0;;
         row += WORD_BITS) {
        uint64_t clashes = taken_from(packer->taken, row + TABLE_COLUMN_VERDICT);

        for (const uint32_t *edge = edges; edge < end && ~clashes; edge++)
            clashes |= taken_from(packer->taken, row + graph_byte(*edge));
        if (~clashes)
            return row + (uint32_t)__builtin_ctzll(~clashes);
    }
}

static void place(struct packer *packer, uint32_t state)
{
    const uint32_t *edges = packer->graph->edges + packer->graph->starts[state];
    const uint32_t *end = packer->graph->edges + packer->graph->starts[state + 1];
    const uint32_t row = find_place(packer, edges, end);

    take(packer->taken, row + TABLE_COLUMN_VERDICT);
    for (const uint32_t *edge = edges; edge < end; edge++)
        take(packer->taken, row + graph_byte(*edge));
    packer->row_of[state] = row;
    if (row > packer->last_row)
        packer->last_row = row;
}

static size_t cell_count(const struct packer *packer)
{
    return packer->last_row + ROW_CELLS + packer->records->word_count;
}

static void fill(const struct packer *packer, uint32_t *cells)
{
    const struct graph *graph = packer->graph;
    const uint32_t first_record = packer->last_row + ROW_CELLS;

    for (uint32_t state = 0; state < graph->state_count; state++) {
        uint32_t *row = cells + packer->row_of[state];

        for (uint32_t i = graph->starts[state]; i < graph->starts[state + 1]; i++) {
            const unsigned byte = graph_byte(graph->edges[i]);

            row[byte] = packer->row_of[graph_target(graph->edges[i])] << TABLE_LABEL_BITS | byte;
        }
        row[TABLE_COLUMN_VERDICT] = (first_record + packer->record_of[state] * RECORD_CELLS)
                                    << TABLE_LABEL_BITS;
    }
    for (size_t i = 0; i < packer->records->word_count; i++)
        cells[first_record + i] = packer->records->words[i];
}

bool pack_table(struct arena *arena, const struct graph *graph, const struct intern *records,
                const uint32_t *record_of, struct table *out)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    /* No row starts more than a row's length past the furthest one. */
    const size_t worst = graph->state_count * ROW_CELLS;
    const size_t reach = (worst < TABLE_MAX_CELLS ? worst : TABLE_MAX_CELLS) + 2 * ROW_CELLS;
    struct packer packer = {
        .graph = graph,
        .taken = arena_alloc(&scratch, (reach / WORD_BITS + 2) * sizeof(uint64_t)),
        .row_of = arena_alloc(&scratch, graph->state_count * sizeof(uint32_t)),
        .records = records,
        .record_of = record_of,
    };

    for (uint32_t state = 0; state < graph->state_count; state++) {
        place(&packer, state);
        if (cell_count(&packer) > TABLE_MAX_CELLS)
            return false;
    }

    uint32_t *cells = arena_alloc(arena, cell_count(&packer) * sizeof(*cells));
    fill(&packer, cells);
    *out = (struct table){ cells, cell_count(&packer) };
    return true;
}
