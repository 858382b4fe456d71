/* agent/daemon/compiler/watch.h: what the supervisor needs in order to record a sandbox. */
#pragma once
#include "policy/compile.h"
#include "protocol/compiler.pb-c.h"

Watch *watch_describe(struct arena *arena, const CompileJob *job, const struct policy *policy,
                      const struct compiled_policy *compiled);

/* What the policy's hash is of. For one file and no flags, it is that file. */
ProtobufCBinaryData watch_policy_text(struct arena *arena, const SandboxSpec *spec,
                                      const struct policy *policy);
