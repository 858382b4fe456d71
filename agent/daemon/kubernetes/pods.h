/* agent/daemon/kubernetes/pods.h: tell picketd of this node's pods. */
#pragma once
#include "agent/daemon/kubernetes/mirror.h"

/* Ready for use when zeroed but for the first two. */
struct pods {
    struct api *api;
    struct uplink *uplink;
    struct pods_lookup *lookups;
};

PodNote *pods_note_of(struct arena *arena, const cJSON *object);

struct mirror_subject pods_subject(struct arena *arena, struct pods *pods);

/* For a pod that the watch has not brought. picketd gets one answer for those that overlap. */
void pods_look_up(struct pods *pods, const PodNote *wanted);

/* After each api_wait(). */
void pods_step(struct pods *pods);
