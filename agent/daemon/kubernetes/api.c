/* agent/daemon/kubernetes/api.c: requests to the API server. */
#include "agent/daemon/kubernetes/api.h"

#include <sodium/randombytes.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/version.h"
#include "sandbox/record.h"

enum { WAIT_MS = 250, CONNECT_PATIENCE_S = 10, KEEPALIVE_IDLE_S = 30, KEEPALIVE_EVERY_S = 5 };
enum { FIRST_PAUSE_MS = 1000, LAST_PAUSE_MS = 30000, MAX_DOUBLINGS = 5, MAX_RETRY_AFTER_S = 300 };
enum { HTTP_REDIRECT = 300, HTTP_UNAUTHORIZED = 401, HTTP_FORBIDDEN = 403 };

struct api_call {
    CURLM *multi;
    CURL *curl;
    struct curl_slist *headers;
    char *reply; /* ends with a NUL */
    size_t size, room, taken;
    bool is_done;
    CURLcode code;
    char complaint[CURL_ERROR_SIZE];
};

void api_set_access(struct api *api, const ClusterAccess *access)
{
    api->multi = api->multi ?: memory_or_abort(curl_multi_init());
    arena_release(&api->arena);
    api->access = (ClusterAccess *)record_copy(&api->arena, &access->base);
}

bool api_wait(struct api *api, int fd)
{
    struct curl_waitfd other = { .fd = fd, .events = CURL_WAIT_POLLIN };
    int count = 0;

    curl_multi_poll(api->multi, &other, 1, WAIT_MS, NULL);
    curl_multi_perform(api->multi, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(api->multi, &count));) {
        char *owner = NULL;

        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        ((struct api_call *)owner)->is_done = true;
        ((struct api_call *)owner)->code = message->data.result;
    }
    return other.revents != 0;
}

static size_t on_reply(const char *bytes, size_t one, size_t size, void *context)
{
    struct api_call *call = context;

    (void)one;
    call->size -= call->taken;
    if (call->taken > 0)
        memmove(call->reply, call->reply + MOVE(call->taken, 0), call->size + 1);
    if (size > ((size_t)API_MAX_REPLY_MIB << 20) - call->size)
        return 0;
    if (call->size + size >= call->room) {
        call->room = 2 * (call->size + size) + 1;
        call->reply = memory_or_abort(realloc(call->reply, call->room));
    }
    memcpy(call->reply + call->size, bytes, size);
    call->size += size;
    call->reply[call->size] = '\0';
    return size;
}

static void add_header(struct api_call *call, const char *header)
{
    call->headers = memory_or_abort(curl_slist_append(call->headers, header));
}

/* Only the cluster's own authority is trusted. */
static void set_connection(CURL *curl, const ClusterAccess *access)
{
    struct curl_blob authorities = { access->authorities, strlen(access->authorities),
                                     CURL_BLOB_COPY };

    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "https");
    curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &authorities);
    /* So that one connection's trouble is one request's. */
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_PATIENCE_S);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_IDLE_S);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_EVERY_S);
}

struct api_call *api_begin(struct api *api, const struct api_request *request)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct api_call *call = memory_or_abort(calloc(1, sizeof(*call)));
    CURL *curl = call->curl = memory_or_abort(curl_easy_init());

    call->multi = api->multi;
    call->reply = memory_or_abort(strdup(""));
    add_header(call, arena_printf(&arena, "Authorization: Bearer %s", api->access->token));
    add_header(call, "Accept: application/json");
    if (request->applied || request->json_patch) {
        add_header(call, request->applied ? "Content-Type: application/apply-patch+yaml"
                                          : "Content-Type: application/json-patch+json");
        add_header(call, "Expect:");
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, "PATCH");
        curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, request->applied ?: request->json_patch);
    }
    if (!request->is_stream)
        curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    set_connection(curl, api->access);
    curl_easy_setopt(curl, CURLOPT_URL,
                     arena_printf(&arena, "%s%s", api->access->source->server, request->path));
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, (long)request->is_apart);
    curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, (long)request->is_apart);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "picket/" VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, request->patience_s);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, call->complaint);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, call);
    curl_multi_add_handle(api->multi, curl);
    return call;
}

void api_end(struct api_call **call)
{
    struct api_call *ended = MOVE(*call, NULL);

    if (!ended)
        return;
    curl_multi_remove_handle(ended->multi, ended->curl);
    curl_easy_cleanup(ended->curl);
    curl_slist_free_all(ended->headers);
    free(ended->reply);
    free(ended);
}

bool api_is_done(const struct api_call *call)
{
    return call->is_done;
}

long api_status(const struct api_call *call)
{
    long status = 0;

    curl_easy_getinfo(call->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

const char *api_next_line(struct api_call *call)
{
    char *line = call->reply + call->taken, *end = memchr(line, '\n', call->size - call->taken);

    if (!end)
        return NULL;
    *end = '\0';
    call->taken += (size_t)(end - line) + 1;
    return line;
}

static const char *advice_for(long status)
{
    if (status == HTTP_UNAUTHORIZED)
        return "; check token_file";
    return status == HTTP_FORBIDDEN ? "; give its account the chart's ClusterRole" : "";
}

int api_result(const struct api_call *call, cJSON **out, struct error *err)
{
    const long status = api_status(call);
    SCOPED(json_release) cJSON *reply = cJSON_Parse(call->reply);

    if (status >= HTTP_REDIRECT)
        return error_set(err, EIO, "the API server answered HTTP %ld (%.500s)%s", status,
                         reply ? json_text(reply, "message") : call->reply, advice_for(status));
    if (call->code == CURLE_WRITE_ERROR)
        return error_set(err, EFBIG, "the API server's reply passes the limit of %d MiB",
                         API_MAX_REPLY_MIB);
    if (call->code != CURLE_OK)
        return error_set(err, EIO, "%s: %s",
                         status ? "the API server's reply broke off"
                                : "the API server cannot be reached",
                         call->complaint[0] ? call->complaint : curl_easy_strerror(call->code));
    if (out && !cJSON_IsObject(reply))
        return error_set(err, EBADMSG, "the reply is no JSON object; check kubernetes.server");
    if (out)
        *out = MOVE(reply, NULL);
    return 0;
}

const char *api_escape(struct arena *arena, const char *text)
{
    char *escaped = memory_or_abort(curl_easy_escape(NULL, text, 0));
    const char *copy = arena_strdup(arena, escaped);

    curl_free(escaped);
    return copy;
}

uint64_t api_pause_ms(const struct api_call *call, unsigned *failures)
{
    const uint32_t mean_ms = MIN(FIRST_PAUSE_MS << MIN(*failures, MAX_DOUBLINGS), LAST_PAUSE_MS);
    curl_off_t asked_s = 0;

    ++*failures;
    if (call)
        curl_easy_getinfo(call->curl, CURLINFO_RETRY_AFTER, &asked_s);
    return (uint64_t)MAX(0, MIN(asked_s, MAX_RETRY_AFTER_S)) * CLOCK_MS_PER_S + mean_ms / 2 +
           randombytes_uniform(mean_ms);
}
