/* exporters/destination.h: what an exporter needs from a kind of destination. Each has a process to
 * itself, so its calls may block, and what it opens lasts as long as that process. */
#pragma once
#include "base/error.h"
#include "exporters/parcel.h"

/* For a connection, and for a batch to be taken. */
enum { DESTINATION_CONNECT_S = 10, DESTINATION_PATIENCE_S = 30 };

/* A text that was not given is empty. */
struct destination_settings {
    const char *path;
    const char *url, *scheme, *host;
    uint16_t port;
    const char *token;
    const char *const *headers;
    size_t header_count;
    const char *authorities, *certificate, *key; /* PEM */
    const char *index;
    unsigned facility;
};

enum outcome_kind {
    OUTCOME_TAKEN,
    OUTCOME_FAILED,   /* no fault of the events, which are to be sent again */
    OUTCOME_REJECTED, /* this batch will never be taken, though a part of it might */
    OUTCOME_STALE,    /* nothing was sent, and the destination must be opened again */
};

struct outcome {
    enum outcome_kind kind;
    uint64_t retry_after_ms;
    size_t lost_count;    /* of a batch that was taken; the collector does not say which */
    struct error problem; /* it holds no secret, and so nothing that a collector wrote */
};

struct batch {
    const struct parcel *parcels;
    size_t count;
};

struct destination {
    const char *type;
    size_t max_event_bytes; /* 0 is no limit */
    bool needs_ascii;
    /* Runs as root, so it talks to no one. `settings` outlives the result. */
    int (*open)(struct arena *arena, const struct destination_settings *settings, void **out,
                struct error *err);
    /* `outcome` starts zeroed. */
    void (*send)(void *opened, const struct batch *batch, struct outcome *outcome);
};

extern const struct destination destination_file, destination_webhook, destination_syslog,
    destination_otlp, destination_splunk;

/* NULL if there is no such type. */
const struct destination *destination_find(const char *type);

/* The batch as JSON Lines. */
char *destination_lines(struct arena *arena, const struct batch *batch);
