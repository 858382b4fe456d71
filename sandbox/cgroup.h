/* sandbox/cgroup.h: one sandbox's cgroups. */
#pragma once
#include "sandbox/cgroup_home.h"

/* A descriptor is -1 where there is no such cgroup. */
struct cgroup {
    const CgroupHome *home;
    const char *name;
    uint64_t id; /* as BPF programs see it */
    int fd;
    int v1_fds[CGROUP_CONTROLLERS];
};

#define CGROUP_NONE ((struct cgroup){ .fd = -1, .v1_fds = { -1, -1, -1 } })

/* Makes the v2 cgroup, and a v1 cgroup for each limit that needs one. `resources` may be NULL. On
 * failure `*out` is still to be given to cgroup_remove(). */
int cgroup_create(const CgroupHome *home, const char *name, const Resources *resources,
                  struct cgroup *out, struct error *err);

/* Opens what an earlier supervisor made, or someone else. */
int cgroup_open(const CgroupHome *home, const char *name, struct cgroup *out, struct error *err);

/* Like fork(), but the child starts in the v2 cgroup. It has skipped the C library's fork handlers,
 * so it should do little but _exit. Returns the pid, 0 or -errno. */
int cgroup_fork(const struct cgroup *cgroup, struct error *err);

/* Moves the calling thread into the v1 cgroups. Returns 0 or -errno, and sets errno. */
int cgroup_join_v1(const struct cgroup *cgroup);

/* The number after `key` in a file of "key number" lines; 0 if there is none. */
uint64_t cgroup_counter(int dir_fd, const char *file, const char *key);

/* These four accept CGROUP_NONE. A cgroup that cannot be looked at counts as there and populated,
 * since a policy is lifted from one that is not. */
bool cgroup_exists(const struct cgroup *cgroup);
uint64_t cgroup_usage_us(const struct cgroup *cgroup);
void cgroup_kill(const struct cgroup *cgroup);
bool cgroup_is_populated(const struct cgroup *cgroup);

/* Removes the cgroups, with any made beneath them, and closes. They must be empty. */
void cgroup_remove(struct cgroup *cgroup);
void cgroup_close(struct cgroup *cgroup);

/* The same by name, which also finds those that could not be opened. Returns whether all are gone.
 */
bool cgroup_erase(const CgroupHome *home, const char *name);
