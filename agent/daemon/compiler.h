/* agent/daemon/compiler.h: the process that reads one user's policy, so that root never does.
 *
 * One is kept waiting, which takes its start-up out of a sandbox's. */
#pragma once
#include "agent/daemon/child.h"
#include "protocol/compiler.pb-c.h"

#define COMPILER_FLAG "--compile-one-policy"

/* Does nothing if it is running. */
int compiler_spawn(struct child *compiler, struct error *err);

/* Hands the job to `*compiler`, or to a new one if that has gone. A Compiled comes back. */
int compiler_ask(struct child *compiler, const CompileJob *job, int mount_namespace_fd,
                 int network_namespace_fd, struct error *err);

/* The other side: picketd's main() under COMPILER_FLAG. */
int compiler_main(void);

/* Its work, once it is the user. */
int compiler_compile(struct arena *arena, const CompileJob *job, Compiled *out, struct error *err);
