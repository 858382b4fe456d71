/* exporters/http.c: post a batch. */
#include "exporters/http.h"

#include <errno.h>
#include <string.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/version.h"

enum { HTTP_OK = 200, HTTP_REDIRECT = 300, MAX_RETRY_AFTER_S = 3600 };

static size_t on_reply(const char *bytes, size_t one, size_t size, void *context)
{
    struct http *http = context;

    (void)one;
    if (size > HTTP_MAX_REPLY - http->reply_size)
        return 0;
    memcpy(http->reply + http->reply_size, bytes, size);
    http->reply_size += size;
    return size;
}

/* One of the same name in headers_file takes its place. */
static struct curl_slist *add_default(struct curl_slist *headers, const char *header)
{
    for (const struct curl_slist *given = headers; given; given = given->next)
        if (strncasecmp(given->data, header, strcspn(header, ":") + 1) == 0)
            return headers;
    return memory_or_abort(curl_slist_append(headers, header));
}

struct http *http_open(struct arena *arena, const struct destination_settings *settings,
                       const char *content_type, const char *token_scheme)
{
    struct http *http = ARENA_NEW(arena, struct http);
    struct curl_slist *headers = NULL;

    for (size_t i = 0; i < settings->header_count; i++)
        headers = memory_or_abort(curl_slist_append(headers, settings->headers[i]));
    headers = add_default(headers, arena_printf(arena, "Content-Type: %s", content_type));
    headers = add_default(headers, "Expect:");
    if (settings->token[0])
        headers = add_default(
            headers, arena_printf(arena, "Authorization: %s %s", token_scheme, settings->token));
    wire_open(&http->wire, settings, settings->url);
    curl_easy_setopt(http->wire.curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(http->wire.curl, CURLOPT_USERAGENT, "picket/" VERSION);
    curl_easy_setopt(http->wire.curl, CURLOPT_TIMEOUT, (long)DESTINATION_PATIENCE_S);
    curl_easy_setopt(http->wire.curl, CURLOPT_WRITEFUNCTION, on_reply);
    curl_easy_setopt(http->wire.curl, CURLOPT_WRITEDATA, http);
    return http;
}

static const char *advice_for(long status)
{
    if (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN)
        return "; check the token";
    if (status >= HTTP_REDIRECT && status < HTTP_BAD_REQUEST)
        return "; no redirect is followed, so give the final URL";
    return status == HTTP_NOT_FOUND ? "; check the URL's path" : "";
}

void http_post(struct http *http, const char *body, struct outcome *outcome)
{
    CURL *curl = http->wire.curl;
    curl_off_t retry_after_s = 0;
    long status = 0;

    http->reply_size = 0;
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);

    const CURLcode code = curl_easy_perform(curl);

    http->reply[http->reply_size] = '\0';
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after_s);
    /* A status stands even if the rest broke off, as when a server hangs up on a large body. */
    http->status = status < HTTP_OK ? 0 : status;
    if (status >= HTTP_OK && status < HTTP_REDIRECT)
        return;
    outcome->kind =
        status == HTTP_BAD_REQUEST || status == HTTP_TOO_LARGE || status == HTTP_UNPROCESSABLE
            ? OUTCOME_REJECTED
            : OUTCOME_FAILED;
    if (retry_after_s > MAX_RETRY_AFTER_S)
        retry_after_s = MAX_RETRY_AFTER_S;
    if (retry_after_s > 0)
        outcome->retry_after_ms = (uint64_t)retry_after_s * CLOCK_MS_PER_S;
    if (http->status)
        error_describe(&outcome->problem, EIO, "the collector answered HTTP %ld%s", status,
                       advice_for(status));
    else
        wire_fail(&http->wire, code, &outcome->problem);
}
