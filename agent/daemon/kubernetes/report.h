/* agent/daemon/kubernetes/report.h: keep this node's PicketNode up to date. No node reads one, so a
 * write costs the API server the same however many nodes there are. */
#pragma once
#include "agent/daemon/kubernetes/api.h"
#include "agent/daemon/kubernetes/uplink.h"

/* Ready for use when zeroed but for the first two. */
struct report {
    struct api *api;
    struct uplink *uplink;

    struct arena arena;
    const NodeStanding *standing;
    bool is_new; /* it has not been sent */
    struct api_call *call;
    bool said_blind; /* the last write told of trouble with a watch */
    uint64_t due_ms, settled_ms;
    unsigned failures;
};

void report_set(struct report *report, const NodeStanding *standing);

/* After each api_wait(). */
void report_step(struct report *report);
