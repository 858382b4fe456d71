/* sandbox/cgroup_home.h: the cgroups beneath which an installation makes its sandboxes' own. */
#pragma once
#include <stdbool.h>

#include "sandbox/state.pb-c.h"

struct arena;
struct error;

/* Every home's name starts so, in whichever installation. */
#define CGROUP_HOME_PREFIX "picket-"

enum cgroup_controller { CGROUP_CPU, CGROUP_MEMORY, CGROUP_PIDS, CGROUP_CONTROLLERS };

const char *cgroup_controller_name(enum cgroup_controller controller);

/* For a v1 controller, or with NULL for v2: where its tree is mounted, and the directory there of a
 * process's cgroup. NULL if there is none. */
const char *cgroup_tree(struct arena *arena, const char *controller);
const char *cgroup_of_process(struct arena *arena, int pid, const char *controller);

/* Makes a home called `name`. A controller that cannot be had is left empty, and is no error. */
int cgroup_home_create(struct arena *arena, const char *name, CgroupHome **out, struct error *err);

/* Whether the controller is on a v1 tree of its own. */
bool cgroup_home_is_v1(const CgroupHome *home, enum cgroup_controller controller);

/* Removes what is empty. */
void cgroup_home_remove(const CgroupHome *home);
