/* policy/automaton/minimise.c: partition refinement.
 *
 * A block is split by comparing edges, as in Moore's method, but only for its dirty states: those
 * with a successor that has changed block. As in Hopcroft's, the largest part keeps the block's
 * number, so no state changes block more than log n times. */
#include "policy/automaton/minimise.h"

#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "policy/automaton/byte_set.h"
#include "policy/automaton/intern.h"

/* A range of `order`, with the dirty states first. */
struct block {
    uint32_t begin, dirty_end, end;
};

struct refiner {
    const struct graph *graph, *reverse;
    uint32_t *order, *position, *block_of;
    struct block *blocks;
    uint32_t *pending; /* the blocks with dirty states */
    size_t block_count, pending_count;
    struct intern signatures;
    uint32_t *group_of, *group_ends, *states; /* scratch for one split */
};

static uint32_t *new_words(struct arena *arena, size_t count)
{
    return arena_alloc(arena, count * sizeof(uint32_t));
}

static void put(struct refiner *refiner, uint32_t state, uint32_t position)
{
    refiner->order[position] = state;
    refiner->position[state] = position;
}

/* Sorts `count` states from `begin` by `group_of`, and leaves each group's end in `group_ends`. */
static void sort_groups(struct refiner *refiner, uint32_t begin, uint32_t count,
                        const uint32_t *group_of, size_t group_count)
{
    uint32_t *ends = refiner->group_ends;

    memcpy(refiner->states, refiner->order + begin, count * sizeof(uint32_t));
    memset(ends, 0, (group_count + 1) * sizeof(*ends));
    ends[0] = begin;
    for (uint32_t i = 0; i < count; i++)
        ends[group_of[i] + 1]++;
    for (size_t group = 1; group < group_count; group++)
        ends[group] += ends[group - 1];
    for (uint32_t i = 0; i < count; i++)
        put(refiner, refiner->states[i], ends[group_of[i]]++);
}

static uint32_t add_block(struct refiner *refiner, uint32_t begin, uint32_t end)
{
    const uint32_t id = (uint32_t)refiner->block_count++;

    refiner->blocks[id] = (struct block){ begin, begin, end };
    for (uint32_t i = begin; i < end; i++)
        refiner->block_of[refiner->order[i]] = id;
    return id;
}

static void soil(struct refiner *refiner, uint32_t state)
{
    const uint32_t id = refiner->block_of[state];
    struct block *block = &refiner->blocks[id];

    if (block->end - block->begin == 1 || refiner->position[state] < block->dirty_end)
        return;
    if (block->dirty_end == block->begin)
        refiner->pending[refiner->pending_count++] = id;
    put(refiner, refiner->order[block->dirty_end], refiner->position[state]);
    put(refiner, state, block->dirty_end++);
}

/* Groups the dirty states by their edges. The clean ones, if any, are the last group: they agree
 * with each other, and no dirty one agrees with them, since it alone leads to a newer block. */
static size_t find_groups(struct refiner *refiner, struct block block)
{
    const uint32_t dirty = block.dirty_end - block.begin;
    size_t count = 1;

    refiner->group_ends[0] = block.dirty_end;
    if (dirty > 1) {
        intern_clear(&refiner->signatures);
        for (uint32_t i = 0; i < dirty; i++) {
            uint32_t edges[BYTE_VALUES];
            const size_t length = graph_edges_by_class(
                refiner->graph, refiner->order[block.begin + i], refiner->block_of, edges);

            refiner->group_of[i] = intern_add(&refiner->signatures, edges, length);
        }
        count = refiner->signatures.count;
    }
    if (count > 1)
        sort_groups(refiner, block.begin, dirty, refiner->group_of, count);
    if (block.dirty_end < block.end)
        refiner->group_ends[count++] = block.end;
    return count;
}

static struct block largest_group(const uint32_t *ends, size_t count, uint32_t begin)
{
    struct block largest = { 0 };

    for (size_t group = 0; group < count; begin = ends[group++]) {
        if (ends[group] - begin >= largest.end - largest.begin)
            largest = (struct block){ begin, begin, ends[group] };
    }
    return largest;
}

static void split(struct refiner *refiner, uint32_t id)
{
    const struct graph *reverse = refiner->reverse;
    const uint32_t *ends = refiner->group_ends;
    const size_t group_count = find_groups(refiner, refiner->blocks[id]);
    uint32_t begin = refiner->blocks[id].begin;
    size_t moved = 0;

    refiner->blocks[id] = largest_group(ends, group_count, begin);
    for (size_t group = 0; group < group_count; begin = ends[group++]) {
        if (begin == refiner->blocks[id].begin)
            continue;
        add_block(refiner, begin, ends[group]);
        for (uint32_t i = begin; i < ends[group]; i++)
            refiner->states[moved++] = refiner->order[i];
    }
    while (moved > 0) {
        const uint32_t state = refiner->states[--moved];

        for (uint32_t i = reverse->starts[state]; i < reverse->starts[state + 1]; i++)
            soil(refiner, graph_target(reverse->edges[i]));
    }
}

static void start_by_colour(struct refiner *refiner, const uint32_t *colours, size_t colour_count)
{
    const uint32_t count = (uint32_t)refiner->graph->state_count;
    const uint32_t *ends = refiner->group_ends;
    uint32_t begin = 0;

    for (uint32_t state = 0; state < count; state++)
        refiner->order[state] = state;
    sort_groups(refiner, 0, count, colours, colour_count);
    for (size_t colour = 0; colour < colour_count; begin = ends[colour++]) {
        if (begin == ends[colour])
            continue;

        const uint32_t id = add_block(refiner, begin, ends[colour]);
        refiner->blocks[id].dirty_end = ends[colour];
        refiner->pending[refiner->pending_count++] = id;
    }
}

static struct partition renumber(struct arena *arena, const struct refiner *refiner)
{
    struct partition partition = { .class_of = new_words(arena, refiner->graph->state_count) };
    uint32_t *class_plus_one = memset(refiner->pending, 0, refiner->block_count * sizeof(uint32_t));

    for (size_t state = 0; state < refiner->graph->state_count; state++) {
        uint32_t *class = &class_plus_one[refiner->block_of[state]];

        if (!*class)
            *class = (uint32_t)++partition.count;
        partition.class_of[state] = *class - 1;
    }
    return partition;
}

struct partition minimise(struct arena *arena, const struct graph *graph,
                          const struct graph *reverse, const uint32_t *colours, size_t colour_count)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const size_t count = graph->state_count;
    struct refiner refiner = {
        .graph = graph,
        .reverse = reverse,
        .order = new_words(&scratch, count),
        .position = new_words(&scratch, count),
        .block_of = new_words(&scratch, count),
        .blocks = arena_alloc(&scratch, count * sizeof(struct block)),
        .pending = new_words(&scratch, count),
        .signatures.arena = &scratch,
        .group_of = new_words(&scratch, count),
        .group_ends = new_words(&scratch, count + colour_count + 1),
        .states = new_words(&scratch, count),
    };

    start_by_colour(&refiner, colours, colour_count);
    while (refiner.pending_count > 0)
        split(&refiner, refiner.pending[--refiner.pending_count]);
    return renumber(arena, &refiner);
}

struct graph minimise_merge(struct arena *arena, const struct graph *graph,
                            const struct partition *partition)
{
    struct graph merged = {
        .starts = new_words(arena, partition->count + 1),
        .edges = new_words(arena, graph->starts[graph->state_count]),
    };

    for (uint32_t state = 0; state < graph->state_count; state++) {
        const uint32_t start = merged.starts[merged.state_count];

        if (partition->class_of[state] == merged.state_count)
            merged.starts[++merged.state_count] =
                start + (uint32_t)graph_edges_by_class(graph, state, partition->class_of,
                                                       merged.edges + start);
    }
    return merged;
}
