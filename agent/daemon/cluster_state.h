/* agent/daemon/cluster_state.h: what the cluster_*.c files share. */
#pragma once
#include "agent/daemon/cluster.h"
#include "protocol/cluster.pb-c.h"

enum { CLUSTER_MAX_PODS = 10000, CLUSTER_SIGHTINGS = 1024, CLUSTER_ID_ROOM = 65 };

struct cluster_pod {
    struct cluster_pod *next;
    struct arena arena;
    const PodNote *note;
};

/* When a container was last seen under a policy, or last told of as being under none. */
struct cluster_sighting {
    char id[CLUSTER_ID_ROOM];
    uint64_t time_ms;
    bool is_uncovered;
};

struct cluster {
    struct daemon *daemon;
    struct event *tick;

    struct child process;
    struct event *on_news, *on_room;
    struct evbuffer *orders; /* that it has not taken yet */
    uint64_t start_at_ms, started_ms;
    unsigned early_ends;
    /* Of what it was last sent. */
    uint64_t source_hash, access_hash, standing_hash;
    bool lacks_access;

    struct arena unsaved_arena;
    HostConfig *unsaved; /* the latest policies, if they could not be put in force */

    struct cluster_pod *pods;
    size_t pod_count;
    struct cluster_sighting sightings[CLUSTER_SIGHTINGS];
};

#define CLUSTER_ORDER(BODY, field, value)                                                          \
    (&(ClusterOrder){ .base = PROTOBUF_C_MESSAGE_INIT(&cluster_order__descriptor),                 \
                      .body_case = CLUSTER_ORDER__BODY_##BODY,                                     \
                      .field = (value) })

/* cluster.c. An order never blocks, and is dropped if there is no process. */
void cluster_order(struct cluster *cluster, const ClusterOrder *order);
void cluster_note_problem(struct cluster *cluster, const char *problem);
uint64_t cluster_hash(const ProtobufCMessage *message);

/* cluster_policies.c: each entry has its `pod` and its `policy`. */
void cluster_take_policies(struct cluster *cluster, const HostConfig *config);
void cluster_retry_policies(struct cluster *cluster);

/* cluster_pods.c: each note has its `pod`. */
void cluster_take_pods(struct cluster *cluster, const PodList *list);
void cluster_take_pod(struct cluster *cluster, const PodNote *note);
void cluster_take_found(struct cluster *cluster, const PodNote *note);
void cluster_forget_pods(struct cluster *cluster);

/* Decides on each container that need or may wait no longer. */
void cluster_review_pending(struct cluster *cluster);

/* cluster_standing.c: sends the process this node's state, if that has changed. */
void cluster_survey(struct cluster *cluster);
