/* exporters/stream.c: write to a TCP or TLS connection whose peer never answers. */
#include "exporters/stream.h"

#include <linux/sockios.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/scope.h"

enum { GREETING_MS = 250, STEP_MS = 5, DISCARDED_BYTES = 4096 };

static int socket_of(const struct wire *wire)
{
    curl_socket_t fd = -1;

    curl_easy_getinfo(wire->curl, CURLINFO_ACTIVESOCKET, &fd);
    return fd;
}

static void await(const struct wire *wire, short events, int patience_ms)
{
    poll(&(struct pollfd){ .fd = socket_of(wire), .events = events }, 1, patience_ms);
}

static int check_open(struct wire *wire, struct error *err)
{
    char discarded[DISCARDED_BYTES];
    size_t size = 0;
    const CURLcode code = curl_easy_recv(wire->curl, discarded, sizeof(discarded), &size);

    if (code == CURLE_AGAIN)
        return 0;
    if (code != CURLE_OK)
        return wire_fail(wire, code, err);
    return error_set(err, EPIPE,
                     size ? "the collector answered, which syslog never does; check the URL"
                          : "the collector closed the connection");
}

/* libcurl makes the connection, with TLS for https, and then says nothing on it. */
static int dial(struct wire *wire, const struct destination_settings *settings, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const bool is_tls = strcmp(settings->scheme, "tls") == 0, is_ipv6 = strchr(settings->host, ':');

    wire_open(wire, settings,
              arena_printf(&arena, "%s://%s%s%s:%u", is_tls ? "https" : "http", is_ipv6 ? "[" : "",
                           settings->host, is_ipv6 ? "]" : "", settings->port));
    curl_easy_setopt(wire->curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(wire->curl, CURLOPT_SSL_ENABLE_ALPN, 0L);

    const CURLcode code = curl_easy_perform(wire->curl);

    if (code != CURLE_OK)
        return wire_fail(wire, code, err);
    /* A server turns down a client's certificate only after the handshake, and a proxy with nothing
     * behind it accepts and then closes. Either would swallow what was written meanwhile. */
    for (const uint64_t end_ms = clock_monotonic_ms() + GREETING_MS;
         clock_monotonic_ms() < end_ms;) {
        await(wire, POLLIN, STEP_MS);
        if (check_open(wire, err) < 0)
            return error_result(err);
    }
    return 0;
}

static int write_all(struct wire *wire, const char *bytes, size_t size, struct error *err)
{
    const uint64_t deadline_ms = clock_monotonic_ms() + DESTINATION_PATIENCE_S * CLOCK_MS_PER_S;
    int unacknowledged = 0;

    for (size_t done = 0; clock_monotonic_ms() < deadline_ms;) {
        size_t sent = 0;
        const CURLcode code =
            done < size ? curl_easy_send(wire->curl, bytes + done, size - done, &sent) : CURLE_OK;

        if (code != CURLE_OK && code != CURLE_AGAIN)
            return wire_fail(wire, code, err);
        done += sent;
        if (done < size) {
            await(wire, POLLOUT, CLOCK_MS_PER_S);
            continue;
        }
        await(wire, POLLIN, STEP_MS);
        if (check_open(wire, err) < 0)
            return error_result(err);
        if (ioctl(socket_of(wire), SIOCOUTQ, &unacknowledged) == 0 && unacknowledged == 0)
            return 0;
    }
    return error_set(err, ETIMEDOUT, "the collector did not take a batch in %d s",
                     DESTINATION_PATIENCE_S);
}

int stream_send(struct wire *wire, const struct destination_settings *settings, const char *bytes,
                size_t size, struct error *err)
{
    /* Closing an idle connection is no failure of the collector's. */
    if (wire->curl && check_open(wire, err) < 0)
        wire_close(wire);
    if ((wire->curl || dial(wire, settings, err) == 0) && write_all(wire, bytes, size, err) == 0)
        return 0;
    wire_close(wire);
    return error_result(err);
}
