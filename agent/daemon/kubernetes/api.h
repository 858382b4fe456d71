/* agent/daemon/kubernetes/api.h: requests to the API server, any number at once. None blocks. */
#pragma once
#include <curl/curl.h>
#include <stdbool.h>

#include "base/arena.h"
#include "base/json.h"
#include "protocol/cluster.pb-c.h"

struct error;

#define API_GROUP_VERSION "picket.policy/v1alpha1"

enum {
    API_MAX_REPLY_MIB = 64, /* a page of a list, or one event of a watch */
    API_OK = 200,
    API_NOT_FOUND = 404,
    API_GONE = 410,
};

struct api {
    struct arena arena;
    CURLM *multi;
    const ClusterAccess *access;
};

struct api_request {
    const char *path;
    const char *applied;    /* an object for a server-side apply */
    const char *json_patch; /* with neither of these, it is a GET */
    long patience_s;
    bool is_stream;
    bool is_apart; /* on a connection of its own, since one that has idled may be dead */
};

struct api_call;

/* Later requests use a copy of it. */
void api_set_access(struct api *api, const ClusterAccess *access);

/* Moves every call on, having waited a moment for one of them. True if `fd` is readable. */
bool api_wait(struct api *api, int fd);

struct api_call *api_begin(struct api *api, const struct api_request *request);

/* Accepts NULL, and leaves it. */
void api_end(struct api_call **call);

bool api_is_done(const struct api_call *call);

/* 0 until the reply's head has come. */
long api_status(const struct api_call *call);

/* The next whole line of a stream, until the next api_wait(); or NULL. */
const char *api_next_line(struct api_call *call);

/* For a call that is done. `out` may be NULL; otherwise the reply must be an object. */
int api_result(const struct api_call *call, cJSON **out, struct error *err);

/* For a path or a query. */
const char *api_escape(struct arena *arena, const char *text);

/* After a failure: a random pause that doubles with `*failures`, which it counts up. `call` may be
 * NULL, and its Retry-After is honoured. */
uint64_t api_pause_ms(const struct api_call *call, unsigned *failures);
