/* agent/bundle/web.c: bounded GET requests to a server that is verified. */
#include "agent/bundle/web.h"

#include <string.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"
#include "base/version.h"

enum { CONNECT_S = 10, MAX_REDIRECTS = 5, MAX_ETAG = 256 };

struct download {
    CURL *curl;
    FILE *sink;
    size_t room;
    bool is_oversized, is_unwanted;
};

static void set_pem(CURL *curl, CURLoption option, char *pem)
{
    if (pem[0])
        curl_easy_setopt(curl, option, &((struct curl_blob){ pem, strlen(pem), CURL_BLOB_COPY }));
}

static size_t on_body(const char *bytes, size_t one, size_t size, void *context)
{
    struct download *download = context;
    curl_off_t promised = 0;
    long status = 0;

    curl_easy_getinfo(download->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(download->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &promised);
    download->is_unwanted = status != WEB_OK;
    download->is_oversized = promised > (curl_off_t)download->room ||
                             size > download->room - (size_t)ftell(download->sink);
    return download->is_unwanted || download->is_oversized
               ? 0
               : fwrite(bytes, one, size, download->sink);
}

void web_open(struct web *web, struct arena *arena, const BundleRoute *route)
{
    CURL *curl = memory_or_abort(curl_easy_init());

    *web = (struct web){ arena, route, curl, clock_monotonic_ms() + route->timeout_ms, "" };
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, web->detail);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "picket/" VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_S);
    curl_easy_setopt(curl, CURLOPT_PROXY, route->proxy);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR, "https");
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    set_pem(curl, CURLOPT_CAINFO_BLOB, route->authorities);
    set_pem(curl, CURLOPT_SSLCERT_BLOB, route->certificate);
    set_pem(curl, CURLOPT_SSLKEY_BLOB, route->key);
    /* Or the system's authorities would be trusted beside the ones given. */
    if (route->authorities[0]) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

void web_close(struct web *web)
{
    curl_easy_cleanup(MOVE(web->curl, NULL));
}

/* libcurl's details can quote the URL, or what the server sent. Those about TLS do not. */
static int describe(const struct web *web, CURLcode code, struct error *err)
{
    long cause = 0, tunnel_status = 0;

    curl_easy_getinfo(web->curl, CURLINFO_OS_ERRNO, &cause);
    curl_easy_getinfo(web->curl, CURLINFO_HTTP_CONNECTCODE, &tunnel_status);
    if (tunnel_status > WEB_OK)
        return error_set(err, EIO, "the proxy answered HTTP %ld", tunnel_status);
    if (code == CURLE_COULDNT_CONNECT && cause)
        return error_set(err, EIO, "cannot connect%s: %s",
                         web->route->proxy[0] ? " to the proxy" : "", strerror((int)cause));
    if (code == CURLE_OPERATION_TIMEDOUT)
        return error_set(err, ETIMEDOUT,
                         "the server took more than %d s to connect, or more than bundle.timeout "
                         "(%g s) in all",
                         CONNECT_S, (double)web->route->timeout_ms / CLOCK_MS_PER_S);
    if (code == CURLE_UNSUPPORTED_PROTOCOL && strstr(web->detail, "Protocol \""))
        return error_set(err, EIO, "the server redirects to a URL that is not https");
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return error_set(err, EIO, "%s; check the URL's host, and name its authority in ca_file",
                         web->detail);
    return error_set(err, EIO, "%s",
                     strstr(web->detail, "SSL routines") ? web->detail : curl_easy_strerror(code));
}

/* It goes back to the server in a header. */
static char *etag_of(const struct web *web)
{
    struct curl_header *header = NULL;

    if (curl_easy_header(web->curl, "ETag", 0, CURLH_HEADER, -1, &header) != CURLHE_OK ||
        strlen(header->value) > MAX_ETAG ||
        strcmp(text_for_terminal(web->arena, header->value), header->value) != 0)
        return "";
    return arena_strdup(web->arena, header->value);
}

static void release_headers(struct curl_slist **headers)
{
    curl_slist_free_all(*headers);
}

static void add_header(struct web *web, struct curl_slist **headers, const char *start,
                       const char *value)
{
    if (value[0])
        *headers = memory_or_abort(
            curl_slist_append(*headers, arena_printf(web->arena, "%s %s", start, value)));
}

int web_get(struct web *web, const char *url, const char *etag, size_t limit, struct web_reply *out,
            struct error *err)
{
    SCOPED(release_headers) struct curl_slist *headers = NULL;
    SCOPED(scope_free) char *bytes = NULL;
    size_t size = 0;
    SCOPED(scope_fclose) FILE *sink = memory_or_abort(open_memstream(&bytes, &size));
    struct download download = { .curl = web->curl, .sink = sink, .room = limit };
    const long left_ms = (long)(web->deadline_ms - clock_monotonic_ms());

    /* libcurl keeps this header from any other server that a redirect leads to. */
    add_header(web, &headers, "Authorization: Bearer", web->route->token);
    add_header(web, &headers, "If-None-Match:", etag);
    curl_easy_setopt(web->curl, CURLOPT_URL, url);
    curl_easy_setopt(web->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(web->curl, CURLOPT_WRITEDATA, &download);
    curl_easy_setopt(web->curl, CURLOPT_TIMEOUT_MS, left_ms > 0 ? left_ms : 1L);

    const CURLcode code = curl_easy_perform(web->curl);

    if (code != CURLE_OK && !download.is_oversized && !download.is_unwanted)
        return describe(web, code, err);
    fflush(sink);
    *out = (struct web_reply){ .etag = etag_of(web), .is_oversized = download.is_oversized };
    curl_easy_getinfo(web->curl, CURLINFO_RESPONSE_CODE, &out->status);
    if (code == CURLE_OK)
        out->body = (ProtobufCBinaryData){ size, arena_copy(web->arena, bytes, size) };
    return 0;
}
