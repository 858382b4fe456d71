/* sandbox/cgroup_foreign.h: find the cgroups that someone else made. Paths are directories of the
 * v2 tree. */
#pragma once
#include "sandbox/cgroup.h"

/* The cgroup that holds all of a container, given one of its processes. */
int cgroup_of_container(struct arena *arena, int pid, const char *id, const char **out,
                        struct error *err);

/* `text` is a directory, or a path within the tree. */
int cgroup_find(struct arena *arena, const char *text, const char **out, struct error *err);

/* What stands in for a home above the cgroup. On a hybrid host, its v1 cgroups are those of `pid`
 * that have the same name; with a `pid` of 0 it has none. */
CgroupHome *cgroup_home_above(struct arena *arena, const char *directory, int pid);

/* The processes in it and beneath it; the shallowest come first. */
struct cgroup_members {
    int *pids;
    size_t count;
};
struct cgroup_members cgroup_members(struct arena *arena, const char *directory);
