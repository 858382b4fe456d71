/* providers/site.h: a container or a cgroup that someone else made, seen through its processes. */
#pragma once
#include "protocol/compiler.pb-c.h"

struct arena;
struct error;

struct site {
    int mount_namespace_fd, network_namespace_fd, root_fd;
};

#define SITE_NONE ((struct site){ -1, -1, -1 })

/* `pid` must be in the cgroup, unless that is NULL. `root` is where that process sees the site's
 * root; "" is its own. `*out` starts as SITE_NONE, and is to be closed whatever the result. */
int site_open(int pid, const char *cgroup, const char *root, struct site *out, struct error *err);
void site_close(struct site *site);

/* A process of the cgroup's that is not just ending; 0 if there is none. */
int site_first_process(const char *cgroup);

/* Fills in the user, the privilege and what else the site's processes tell. `starting`, if not
 * NULL, speaks for a first process that is still the runtime's. */
void site_describe(struct arena *arena, int first_pid, const Target *starting, Site *site);
