/* sandbox/landlock.h: turn a plan's grants into a Landlock domain. */
#pragma once
#include "sandbox/plan.pb-c.h"

struct error;

enum {
    LANDLOCK_ABI_OLDEST = 2,      /* before it, no file could be moved between directories */
    LANDLOCK_ABI_SOCKET_PATHS = 9 /* from it, connecting to a socket's path is checked */
};

/* The kernel's Landlock ABI, or -errno. */
int landlock_abi(void);

/* A ruleset that grants nothing yet. */
int landlock_create(int *out_fd, struct error *err);

/* Grants the rights on the open file, or on everything beneath it. The grant's path is for
 * messages. */
int landlock_grant(int ruleset_fd, int file_fd, const LandlockGrant *grant, struct error *err);

/* Confines the calling thread, which must have no_new_privs. Returns 0 or -errno. */
int landlock_enter(int ruleset_fd);
