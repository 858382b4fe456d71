/* policy/automaton/minimise.h: find the states that no key can tell apart. */
#pragma once
#include "policy/automaton/graph.h"

/* Classes are numbered in the order of their first states. */
struct partition {
    uint32_t *class_of;
    size_t count;
};

/* The coarsest partition in which a class has one colour and each byte takes it to one class.
 * Colours are below `colour_count`, and `reverse` comes from graph_reverse(). */
struct partition minimise(struct arena *arena, const struct graph *graph,
                          const struct graph *reverse, const uint32_t *colours,
                          size_t colour_count);

/* The graph of the classes. */
struct graph minimise_merge(struct arena *arena, const struct graph *graph,
                            const struct partition *partition);
