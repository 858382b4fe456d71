/* sandbox/cgroup_limit.h: a cgroup's resource limits. */
#pragma once
#include "sandbox/cgroup.h"

enum { CGROUP_MOST_PIDS = 1 << 22 }; /* that pids.max takes */

/* 0 if there is none. `resources` may be NULL. */
uint64_t cgroup_limit_of(const Resources *resources, enum cgroup_controller controller);

/* The pids limit where a policy sets none: a quarter of the processes that the host can have, so
 * that a fork bomb leaves room for everything else. 0 without the controller. */
int cgroup_usual_pids(const CgroupHome *home, uint32_t *out, struct error *err);

int cgroup_limit(const struct cgroup *cgroup, const Resources *resources, struct error *err);

/* For a cgroup of someone else's: sets the limits that are lower than its own, and notes in
 * `foreign` what cgroup_restore() is to put back, after a failure too. */
int cgroup_tighten(struct arena *arena, const struct cgroup *cgroup, const Resources *resources,
                   Foreign *foreign, struct error *err);
void cgroup_restore(const struct cgroup *cgroup, const Foreign *foreign);

/* Lowers again the limits that its owner has raised, as systemd does at each daemon-reload. */
void cgroup_hold(const struct cgroup *cgroup, const Resources *resources, bool has_init);

/* How often the kernel has killed a process for memory, or refused one for the pids limit. */
uint64_t cgroup_limit_hits(const struct cgroup *cgroup, enum cgroup_controller controller);
