/* policy/automaton/pack.h: lay an automaton out as the table of bpf/shared.h. */
#pragma once
#include "policy/automaton/graph.h"
#include "policy/automaton/intern.h"
#include "policy/table.h"

/* `records` are verdicts, and `record_of` has the number of one for each state. The cells go in
 * `arena`. False past TABLE_MAX_CELLS.
 *
 * Verdict records come after the last column of the last row, so that no row can take one of their
 * cells for its own and none reaches outside the table. */
bool pack_table(struct arena *arena, const struct graph *graph, const struct intern *records,
                const uint32_t *record_of, struct table *out);
