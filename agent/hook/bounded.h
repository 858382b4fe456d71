/* agent/hook/bounded.h: do what may hang in a child, and give up on it in time. */
#pragma once
#include <protobuf-c/protobuf-c.h>

#include "base/json.h"

struct arena;
struct error;

struct bounded_job {
    const char *name; /* of what is waited for */
    int patience_s;
    /* Runs in the child, and writes its answer to stdout. */
    int (*perform)(struct arena *arena, const void *context, struct error *err);
    const void *context;
};

/* Gives the answer, with a NUL added. A failure has the job's own words, and -ETIMEDOUT is ours. */
int bounded_run(struct arena *arena, const struct bounded_job *job, ProtobufCBinaryData *out,
                struct error *err);

/* What a program prints. If it fails, the error has its last line on stderr. */
int bounded_text(struct arena *arena, const char *const *argv, int patience_s, char **out,
                 struct error *err);

/* The same, parsed. The caller frees it. */
int bounded_json(struct arena *arena, const char *const *argv, int patience_s, cJSON **out,
                 struct error *err);

/* The absolute path of a program on PATH, or NULL. */
const char *bounded_find(struct arena *arena, const char *name);
