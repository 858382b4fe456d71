/* agent/bundle/web.h: bounded GET requests to a server that is verified. */
#pragma once
#include <curl/curl.h>
#include <stdbool.h>

#include "sandbox/bundle.pb-c.h"

struct arena;
struct error;

enum {
    WEB_OK = 200,
    WEB_NOT_MODIFIED = 304,
    WEB_UNAUTHORIZED = 401,
    WEB_FORBIDDEN = 403,
    WEB_NOT_FOUND = 404,
};

struct web {
    struct arena *arena;
    const BundleRoute *route;
    CURL *curl;
    uint64_t deadline_ms; /* for all requests together */
    char detail[CURL_ERROR_SIZE];
};

struct web_reply {
    long status;
    char *etag;               /* may be empty */
    ProtobufCBinaryData body; /* empty unless the status is WEB_OK, and it is within the limit */
    bool is_oversized;
};

void web_open(struct web *web, struct arena *arena, const BundleRoute *route);

/* Fits SCOPED(). */
void web_close(struct web *web);

/* Asks only for a change, unless `etag` is empty. Any status is a success. */
int web_get(struct web *web, const char *url, const char *etag, size_t limit, struct web_reply *out,
            struct error *err);
