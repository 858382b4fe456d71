/* exporters/syslog.c: send RFC 5424 messages over UDP, or with their lengths over TCP or TLS. */
#include <ctype.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <syslog.h>

#include "base/arena.h"
#include "base/scope.h"
#include "exporters/stream.h"

/* With its header, a message fits the 8,096 bytes that rsyslog takes unless told otherwise. */
enum { MAX_EVENT_BYTES = 7700, MAX_HOST = 255, MAX_MESSAGE_ID = 32, SEVERITIES = 8 };

/* A receiver's buffer holds few datagrams, and an ICMP refusal needs time to come back. */
enum { BURST_BYTES = 32 * 1024, BURST_PAUSE_MS = 10 };

static const unsigned severities[] = {
    [PARCEL_INFO] = LOG_INFO, [PARCEL_NOTICE] = LOG_NOTICE, [PARCEL_WARNING] = LOG_WARNING
};

struct syslog {
    const struct destination_settings *settings;
    struct wire wire;
};

static int open_syslog(struct arena *arena, const struct destination_settings *settings, void **out,
                       struct error *err)
{
    (void)err;
    *out = arena_copy(arena, &(struct syslog){ .settings = settings }, sizeof(struct syslog));
    return 0;
}

static const char *header_field(struct arena *arena, const char *text, size_t limit)
{
    char *field = arena_strndup(arena, text, limit);

    for (char *byte = field; *byte; byte++)
        if (!isgraph((unsigned char)*byte))
            *byte = '_';
    return field[0] ? field : "-";
}

static char *message_of(struct arena *arena, const struct syslog *to, const struct parcel *parcel)
{
    return arena_printf(arena, "<%u>1 %s %s picket - %s - %s",
                        to->settings->facility * SEVERITIES + severities[parcel->severity],
                        json_text(parcel->event, "time"),
                        header_field(arena, json_text(parcel->event, "host"), MAX_HOST),
                        header_field(arena, json_text(parcel->event, "kind"), MAX_MESSAGE_ID),
                        parcel->json);
}

/* Returns 0, or -1 with errno. */
static int await_refusal(int fd)
{
    char unused;

    poll(&(struct pollfd){ .fd = fd }, 1, BURST_PAUSE_MS);
    return recv(fd, &unused, 1, MSG_DONTWAIT) < 0 && errno != EAGAIN ? -1 : 0;
}

static int send_to(const struct addrinfo *address, const struct syslog *to,
                   const struct batch *batch, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(scope_close) const int fd = socket(address->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    int result = fd < 0 ? -1 : connect(fd, address->ai_addr, address->ai_addrlen);

    for (size_t i = 0, burst = 0; result == 0 && i < batch->count; i++) {
        const char *message = message_of(&arena, to, &batch->parcels[i]);

        result = send(fd, message, strlen(message), 0) < 0 ? -1 : 0;
        burst += strlen(message);
        if (result == 0 && (burst >= BURST_BYTES || i + 1 == batch->count)) {
            result = await_refusal(fd);
            burst = 0;
        }
    }
    return result < 0 ? error_set(err, errno, "cannot send: %m") : 0;
}

static int send_datagrams(const struct syslog *to, const struct batch *batch, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct addrinfo *found = NULL;
    const int problem =
        getaddrinfo(to->settings->host, arena_printf(&arena, "%u", to->settings->port),
                    &(struct addrinfo){ .ai_socktype = SOCK_DGRAM }, &found);
    int result = -1;

    if (problem)
        return error_set(err, EIO, "cannot look up the host: %s", gai_strerror(problem));
    for (const struct addrinfo *address = found; address && result < 0; address = address->ai_next)
        result = send_to(address, to, batch, err);
    freeaddrinfo(found);
    return result;
}

static int send_frames(struct syslog *to, const struct batch *batch, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(scope_free) char *bytes = NULL;
    size_t size = 0;
    FILE *frames = memory_or_abort(open_memstream(&bytes, &size));

    for (size_t i = 0; i < batch->count; i++) {
        const char *message = message_of(&arena, to, &batch->parcels[i]);

        fprintf(frames, "%zu %s", strlen(message), message);
    }
    fclose(frames);
    return stream_send(&to->wire, to->settings, memory_or_abort(bytes), size, err);
}

static void send_batch(void *opened, const struct batch *batch, struct outcome *outcome)
{
    struct syslog *to = opened;

    if ((strcmp(to->settings->scheme, "udp") == 0 ? send_datagrams(to, batch, &outcome->problem)
                                                  : send_frames(to, batch, &outcome->problem)) < 0)
        outcome->kind = OUTCOME_FAILED;
}

const struct destination destination_syslog = {
    .type = "syslog",
    .max_event_bytes = MAX_EVENT_BYTES,
    .needs_ascii = true,
    .open = open_syslog,
    .send = send_batch,
};
