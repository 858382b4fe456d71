/* agent/hook/bundle.h: what an OCI runtime tells a hook. */
#pragma once
#include "base/json.h"
#include "sandbox/target.pb-c.h"

struct arena;
struct error;

struct bundle {
    const char *directory;
    cJSON *config;
    Target *target; /* no name, image or labels: those are the engine's to tell */
};

/* `state` is the hook's input, which names the directory that holds config.json. */
int bundle_read(struct arena *arena, const char *state, struct bundle *out, struct error *err);

/* Fits SCOPED(). */
void bundle_release(struct bundle *bundle);
