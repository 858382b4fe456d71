/* engine/probe.h: prove each means of enforcement by provoking a real denial.
 *
 * Some kernels attach LSM programs and never run them, so that loading proves nothing. */
#pragma once
#include "engine/engine.h"
#include "sandbox/cgroup_home.h"

enum probe { PROBE_NETWORK, PROBE_LSM, PROBE_LANDLOCK, PROBES };

/* Attaches what the probe needs, and runs it in a cgroup of its own. */
int probe_run(struct engine *engine, const CgroupHome *home, enum probe probe, struct error *err);

struct probe_info {
    const char *name;
    const char *proof; /* what a success has shown */
    const char *remedy;
};

const struct probe_info *probe_describe(enum probe probe);
