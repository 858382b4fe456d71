/* agent/daemon/compiler/layer.h: a compiled policy into a Regime, and its own layer out again. */
#pragma once
#include "policy/compile.h"
#include "sandbox/state.pb-c.h"

/* Adds the labels, the name rules and the own layer. */
void layer_save(struct arena *arena, const struct compiled_policy *compiled, Regime *regime);

/* What policy_rebind() starts from. */
int layer_restore(struct arena *arena, const Regime *regime, struct compiled_policy *out,
                  struct error *err);
