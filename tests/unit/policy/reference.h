/* tests/unit/policy/reference.h: the meaning of pattern.h and rule.h, written the slow, plain way.
 * It shares no code with the automaton. Keys have no empty component. */
#pragma once
#include "bpf/shared.h"
#include "policy/rule.h"

enum { REFERENCE_MAX_RULES = 32 };

/* With no `tree` or TABLE_FINAL. */
struct table_verdict reference_judge(const struct rule_layer *layers, size_t layer_count,
                                     const char *key);

/* The effects that this one key proves a rule to have. */
struct rule_effect reference_effect(const struct rule_layer *layer, size_t rule, const char *key);
