/* agent/daemon/kubernetes/taint.h: lift the taint that keeps pods off a node with no hook yet. */
#pragma once
#include "agent/daemon/kubernetes/api.h"
#include "agent/daemon/kubernetes/uplink.h"

/* Ready for use when zeroed but for the first two. */
struct taint {
    struct api *api;
    struct uplink *uplink;

    bool is_ready; /* the node can cover pods */
    bool is_lifted;
    struct api_call *call;
    uint64_t due_ms;
    unsigned failures;
};

/* After each api_wait(). */
void taint_step(struct taint *taint);
