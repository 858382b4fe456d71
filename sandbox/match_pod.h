/* sandbox/match_pod.h: whether a PicketPolicy selects a container's pod. */
#pragma once
#include <stdbool.h>

#include "sandbox/match.h"

enum match_result match_pod(const HostConfig *config, const PodMatch *wanted, const Target *target);

/* No PicketPolicy selects such a pod, and it waits for nothing, so that a cluster can always come
 * up and be mended. */
bool match_pod_is_exempt(const HostConfig *config, const Target *target);

/* Why the container cannot be matched yet, or NULL. */
const char *match_awaited(const HostConfig *config, const Target *target);
