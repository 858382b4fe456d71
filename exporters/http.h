/* exporters/http.h: post a batch, over a connection that is kept. No redirect is followed. */
#pragma once
#include "exporters/wire.h"

enum {
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_TOO_LARGE = 413,
    HTTP_UNPROCESSABLE = 422,
    HTTP_SERVER_ERROR = 500,
    HTTP_BAD_GATEWAY = 502,
    HTTP_GATEWAY_TIMEOUT = 504,
};

enum { HTTP_MAX_REPLY = 64 * 1024 }; /* the rest is not read */

struct http {
    struct wire wire;
    long status; /* of the last reply; 0 if none came */
    char reply[HTTP_MAX_REPLY + 1];
    size_t reply_size;
};

/* `token_scheme` goes before the token, if there is one. */
struct http *http_open(struct arena *arena, const struct destination_settings *settings,
                       const char *content_type, const char *token_scheme);

/* 2xx is taken; 400, 413 and 422 are rejections; all else is a failure. A protocol with other rules
 * changes the outcome afterwards. */
void http_post(struct http *http, const char *body, struct outcome *outcome);
