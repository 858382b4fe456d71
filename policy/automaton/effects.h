/* policy/automaton/effects.h: find out what each rule of the first layer does, over all keys.
 *
 * `protects` is exact. `hides` and `hides_base` are never false for a rule that alone blocks a
 * readable key, and never true for one that applies to none; where blocks overlap, each may be
 * credited. `hides` counts any grant that applies, and `hides_base` only one that decides. */
#pragma once
#include "policy/automaton/dfa.h"

/* `effects` has a zeroed item for each rule. False past a limit, with `*out_culprit` set. */
bool effects_find(struct subsets *subsets, const struct rule_layer *layer,
                  struct rule_effect *effects, const struct rule **out_culprit);
