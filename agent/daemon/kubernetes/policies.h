/* agent/daemon/kubernetes/policies.h: the cluster's PicketPolicy objects, compiled and in order. */
#pragma once
#include "agent/daemon/kubernetes/mirror.h"

/* Ready for use when zeroed. */
struct policies {
    struct policies_entry *first;
    bool has_changed; /* since policies_gather() */
};

struct mirror_subject policies_subject(struct policies *policies);

/* Higher priorities first, and then by name. */
HostConfig *policies_gather(struct arena *arena, struct policies *policies);

void policies_release(struct policies *policies);
