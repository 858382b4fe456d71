/* agent/daemon/recompile.h: have a policy compiled for a sandbox that is running. */
#pragma once
#include "agent/daemon/run.h"

/* It holds no pointer to the run, which may end meanwhile. */
struct recompile {
    const char *id, *policy_sha256;
    struct event_words host_sha256;
    struct child compiler;
    struct event *on_answer;
};

struct recompile_request {
    SandboxSpec *spec; /* all but its policy is made as at the start */
    CompileJob__Cause cause;
    const struct peer *peer; /* who asks; or NULL for picketd itself */
    event_callback_fn on_answer;
    void *context;
};

/* `*out` lives in the arena, and needs recompile_end() even after a failure. */
int recompile_begin(struct arena *arena, const struct run *run,
                    const struct recompile_request *request, struct recompile **out,
                    struct error *err);

/* -EAGAIN until the answer is whole. */
int recompile_take(struct arena *arena, struct recompile *recompile, Compiled **out,
                   struct error *err);

/* Accepts NULL. */
void recompile_end(struct recompile *recompile);
