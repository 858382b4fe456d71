/* tests/fuzz/protocol/machine.h: stand-ins for the kernel, the disk and picketd's children.
 *
 * They are linked ahead of the functions of the same names, so that no input can start a process,
 * or touch a cgroup or a file. */
#pragma once
#include "agent/daemon/run.h"
#include "tests/fuzz/protocol/script.h"

/* The children answer from this script, until the next call. */
void machine_follow(const struct script *script);
