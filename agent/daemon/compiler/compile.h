/* agent/daemon/compiler/compile.h: from a client's request to a table and a plan. */
#pragma once
#include "agent/daemon/compiler/scene.h"

struct arena;
struct error;

/* Looks at files as the calling user. */
int compile_job(struct arena *arena, const CompileJob *job, const struct scene *scene,
                Compiled *out, struct error *err);
