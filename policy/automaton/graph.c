/* policy/automaton/graph.c: views of an automaton's edges. */
#include "policy/automaton/graph.h"

#include "base/arena.h"

struct graph graph_reverse(struct arena *arena, const struct graph *graph)
{
    const size_t edge_count = graph->starts[graph->state_count];
    const struct graph reverse = {
        .state_count = graph->state_count,
        .starts = arena_alloc(arena, (graph->state_count + 1) * sizeof(uint32_t)),
        .edges = arena_alloc(arena, edge_count * sizeof(uint32_t)),
    };

    for (size_t i = 0; i < edge_count; i++)
        reverse.starts[graph_target(graph->edges[i])]++;
    for (size_t state = 1; state <= graph->state_count; state++)
        reverse.starts[state] += reverse.starts[state - 1];
    for (uint32_t state = 0; state < graph->state_count; state++) {
        for (uint32_t i = graph->starts[state]; i < graph->starts[state + 1]; i++)
            reverse.edges[--reverse.starts[graph_target(graph->edges[i])]] =
                graph_edge(state, graph_byte(graph->edges[i]));
    }
    return reverse;
}

size_t graph_edges_by_class(const struct graph *graph, uint32_t state, const uint32_t *class_of,
                            uint32_t *out)
{
    const uint32_t *edge = graph->edges + graph->starts[state];
    const uint32_t *end = graph->edges + graph->starts[state + 1];
    const uint32_t usual = class_of[graph_target(*edge)];
    size_t count = 0;

    out[count++] = graph_edge(usual, 0);
    while (++edge < end) {
        const uint32_t class = class_of[graph_target(*edge)];

        out[count] = graph_edge(class, graph_byte(*edge));
        count += class != usual;
    }
    return count;
}
