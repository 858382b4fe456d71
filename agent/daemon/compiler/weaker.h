/* agent/daemon/compiler/weaker.h: never looser in silence. */
#pragma once
#include "engine/plan.h"
#include "protocol/compiler.pb-c.h"

struct weaker_facts {
    bool scan_fell_short;
    const char *privilege; /* or NULL */
};

/* Refuses a start if this host would enforce less than the policy says and that was not accepted.
 * Otherwise it fills in what is weaker, the standing limits and the policy's warnings, and takes
 * out of the regime the resource limits that cannot be set. */
int weaker_settle(struct arena *arena, const CompileJob *job, const struct plan_request *request,
                  const struct weaker_facts *facts, Compiled *out, struct error *err);
