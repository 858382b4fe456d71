/* agent/daemon/kubernetes/uplink.h: what this process tells picketd. It ends if picketd has gone.
 */
#pragma once
#include "protocol/cluster.pb-c.h"

enum uplink_errand { UPLINK_POLICIES, UPLINK_PODS, UPLINK_REPORT, UPLINK_TAINT };

struct uplink {
    int fd;
    unsigned failing; /* a bit for each errand */
};

#define UPLINK_NEWS(BODY, field, value)                                                            \
    (&(ClusterNews){ .base = PROTOBUF_C_MESSAGE_INIT(&cluster_news__descriptor),                   \
                     .body_case = CLUSTER_NEWS__BODY_##BODY,                                       \
                     .field = (value) })

void uplink_send(const struct uplink *uplink, const ClusterNews *news);

/* `problem` is NULL after a success, which does not hide another errand's failure. */
void uplink_note(struct uplink *uplink, enum uplink_errand errand, const char *problem);
