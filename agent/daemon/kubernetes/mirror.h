/* agent/daemon/kubernetes/mirror.h: follow one collection: list it, watch it, and start over. */
#pragma once
#include "agent/daemon/kubernetes/api.h"
#include "agent/daemon/kubernetes/uplink.h"

struct mirror_subject {
    enum uplink_errand errand;
    const char *path;       /* ends with ? or & */
    const char *first_page; /* the query that starts a list */
    unsigned page_size;
    void *context;
    /* Every object, in an array. */
    void (*replace)(void *context, const cJSON *objects);
    void (*change)(void *context, const cJSON *object, bool is_gone);
};

/* Ready for use when zeroed but for the first three. */
struct mirror {
    struct api *api;
    struct uplink *uplink;
    struct mirror_subject subject;

    struct api_call *call;
    char *version;   /* where a watch goes on from; NULL until a list is whole */
    char *next_page; /* these two while a list is not */
    cJSON *listed;
    uint64_t due_ms, opened_ms; /* the second is 0 until a watch has been accepted */
    unsigned failures;
};

/* After each api_wait(). */
void mirror_step(struct mirror *mirror);
