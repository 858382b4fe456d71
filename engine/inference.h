/* engine/inference.h: decide whether a call that failed under landlock was a denial. */
#pragma once
#include "engine/engine.h"

struct arena;

struct inference_view {
    struct table table;
    int root_fd;      /* the sandbox's root */
    int host_root_fd; /* what lies behind its masks */
};

enum inference {
    INFERENCE_NOTHING,
    INFERENCE_EVENT,
    INFERENCE_TOO_LATE, /* what the call was refused has gone, and may have been a link */
};

/* Turns a CAUSE_INFERRED denial into the one that the lsm engine would have reported, if there is
 * one. It looks at files, so call it with the identity of the sandbox's user. */
enum inference inference_judge(struct arena *arena, const struct inference_view *view,
                               struct engine_denial *denial);

/* Makes the paths of a CAUSE_OBSERVED call real, and says whether it is one to report. */
enum inference inference_observe(struct arena *arena, const struct inference_view *view,
                                 struct engine_denial *call);
