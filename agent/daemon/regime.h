/* agent/daemon/regime.h: a policy's name rules, into a Regime and out again. */
#pragma once
#include "policy/names.h"
#include "sandbox/state.pb-c.h"

/* Both borrow the names. */
void regime_put_names(struct arena *arena, Regime *regime, const struct name_rules *rules);
struct name_rules regime_names(struct arena *arena, const Regime *regime);
