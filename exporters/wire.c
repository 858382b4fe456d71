/* exporters/wire.c: a libcurl handle that verifies its peer, and gives up in time. */
#include "exporters/wire.h"

#include <string.h>

#include "base/arena.h"
#include "base/scope.h"

static void set_pem(CURL *curl, CURLoption option, const char *pem)
{
    struct curl_blob blob = { (void *)pem, strlen(pem), CURL_BLOB_NOCOPY };

    if (pem[0])
        curl_easy_setopt(curl, option, &blob);
}

void wire_open(struct wire *wire, const struct destination_settings *settings, const char *url)
{
    CURL *curl = memory_or_abort(curl_easy_init());

    *wire = (struct wire){ .settings = settings, .curl = curl };
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, wire->detail);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)DESTINATION_CONNECT_S);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    set_pem(curl, CURLOPT_CAINFO_BLOB, settings->authorities);
    set_pem(curl, CURLOPT_SSLCERT_BLOB, settings->certificate);
    set_pem(curl, CURLOPT_SSLKEY_BLOB, settings->key);
    /* Or the system's authorities would be trusted beside the ones given. */
    if (settings->authorities[0]) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

void wire_close(struct wire *wire)
{
    curl_easy_cleanup(MOVE(wire->curl, NULL));
}

int wire_fail(const struct wire *wire, CURLcode code, struct error *err)
{
    /* Other details can quote the URL, or what the collector sent. */
    const bool is_about_tls = code == CURLE_PEER_FAILED_VERIFICATION ||
                              code == CURLE_SSL_CONNECT_ERROR || code == CURLE_SSL_CERTPROBLEM ||
                              strstr(wire->detail, "SSL routines");
    long cause = 0;

    curl_easy_getinfo(wire->curl, CURLINFO_OS_ERRNO, &cause);
    if (code == CURLE_COULDNT_CONNECT && cause)
        return error_set(err, (int)cause, "cannot connect: %s", strerror((int)cause));
    return error_set(err, EIO, "%s%s",
                     is_about_tls && wire->detail[0] ? wire->detail : curl_easy_strerror(code),
                     code == CURLE_PEER_FAILED_VERIFICATION
                         ? "; check the URL's host, and name its authority in ca_file"
                         : "");
}
