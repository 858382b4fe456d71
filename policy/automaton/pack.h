/* policy/automaton/pack.h: lay an automaton out as the table of bpf/shared.h. */
#pragma once
#include "policy/automaton/graph.h"
#include "policy/table.h"

/* `verdicts` has one for each state. The cells go in `arena`. False past TABLE_MAX_CELLS.
 *
 * Verdict records come after the last column of the last row, so that no row can take one of their
 * cells for its own and none reaches outside the table. */
bool pack_table(struct arena *arena, const struct graph *graph,
                const struct table_verdict *verdicts, struct table *out);
