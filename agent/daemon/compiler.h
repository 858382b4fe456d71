/* agent/daemon/compiler.h: the process that reads one user's policy, so that root never does.
 *
 * It is a fresh picketd and not a fork, so that it has nothing of other users' in its memory. One
 * is kept waiting, which takes its start-up out of a sandbox's. */
#pragma once
#include "protocol/channel.h"
#include "protocol/compiler.pb-c.h"

#define COMPILER_FLAG "--compile-one-policy"

enum { COMPILER_FD = 3 };

struct compiler {
    struct channel channel;
    int pidfd;
};

#define COMPILER_NONE ((struct compiler){ .channel = { .fd = -1 }, .pidfd = -1 })

/* Does nothing if it is running. */
int compiler_spawn(struct compiler *compiler, struct error *err);

/* Hands the job to `*compiler`, or to a new one if that has gone. A Compiled comes back. */
int compiler_ask(struct compiler *compiler, const CompileJob *job, int mount_namespace_fd,
                 int network_namespace_fd, struct error *err);

void compiler_end(struct compiler *compiler);

/* The other side: picketd's main() under COMPILER_FLAG. */
int compiler_main(void);

/* Its work, once it is the user. */
int compiler_compile(struct arena *arena, const CompileJob *job, Compiled *out, struct error *err);
