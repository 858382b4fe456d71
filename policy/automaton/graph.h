/* policy/automaton/graph.h: a deterministic automaton's states and edges. State 0 is the start. */
#pragma once
#include <stddef.h>
#include <stdint.h>

struct arena;

/* An edge is `target << 8 | byte`, as a table's cell is. A state's first edge has byte 0, and
 * stands for every byte that has no edge of its own. */
struct graph {
    size_t state_count;
    uint32_t *starts; /* of each state's edges, and the end of the last */
    uint32_t *edges;
};

static inline uint32_t graph_edge(uint32_t target, unsigned byte)
{
    return target << 8 | byte;
}

static inline uint32_t graph_target(uint32_t edge)
{
    return edge >> 8;
}

static inline unsigned graph_byte(uint32_t edge)
{
    return edge & UINT8_MAX;
}

/* Each edge turned round, for finding a state's predecessors. It has no default edges. */
struct graph graph_reverse(struct arena *arena, const struct graph *graph);

/* Writes a state's edges, at most 256, with each target replaced by its class and with those left
 * out that the default then covers. Returns their number. */
size_t graph_edges_by_class(const struct graph *graph, uint32_t state, const uint32_t *class_of,
                            uint32_t *out);
