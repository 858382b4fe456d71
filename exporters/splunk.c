/* exporters/splunk.c: post events to Splunk's HTTP Event Collector. */
#include <inttypes.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/scope.h"
#include "exporters/http.h"

/* Keeps a request below the 1,000,000 bytes that some servers take. */
enum { MAX_EVENT_BYTES = 400000 };

/* These come with HTTP 400, as a bad event does, but would befall every event. */
static const struct fault {
    int code;
    const char *advice;
} faults[] = {
    { 1, "the token is disabled" },
    { 2, "check the token" },
    { 3, "check the token" },
    { 4, "check the token" },
    { 7, "the token may not write to this index" },
    { 10, "turn off indexer acknowledgment for the token" },
    { 11, "turn off indexer acknowledgment for the token" },
    { 16, "take the token out of the URL" },
};

static int open_splunk(struct arena *arena, const struct destination_settings *settings, void **out,
                       struct error *err)
{
    (void)err;
    *out = http_open(arena, settings, "application/json", "Splunk");
    return 0;
}

static void add_envelope(FILE *body, const struct parcel *parcel, const char *index)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(json_release) cJSON *envelope = memory_or_abort(cJSON_CreateObject());
    const uint64_t time_ms = parcel->time_ns / CLOCK_NS_PER_MS;

    cJSON_AddRawToObject(envelope, "time",
                         arena_printf(&arena, "%" PRIu64 ".%03" PRIu64, time_ms / CLOCK_MS_PER_S,
                                      time_ms % CLOCK_MS_PER_S));
    cJSON_AddStringToObject(envelope, "host", json_text(parcel->event, "host"));
    cJSON_AddStringToObject(envelope, "source", "picket");
    cJSON_AddStringToObject(envelope, "sourcetype", "picket");
    if (index[0])
        cJSON_AddStringToObject(envelope, "index", index);
    cJSON_AddRawToObject(envelope, "event", parcel->json);
    fprintf(body, "%s\n", parcel_print(&arena, envelope));
}

static void post(void *opened, const struct batch *batch, struct outcome *outcome)
{
    struct http *http = opened;
    SCOPED(scope_free) char *text = NULL;
    size_t size = 0;
    FILE *body = memory_or_abort(open_memstream(&text, &size));

    for (size_t i = 0; i < batch->count; i++)
        add_envelope(body, &batch->parcels[i], http->wire.settings->index);
    fclose(body);
    http_post(http, memory_or_abort(text), outcome);
    if (outcome->kind == OUTCOME_TAKEN)
        return;

    SCOPED(json_release) cJSON *reply = cJSON_Parse(http->reply);

    for (const struct fault *fault = faults; fault < faults + COUNT_OF(faults); fault++) {
        if (json_number(reply, "code") != fault->code)
            continue;
        outcome->kind = OUTCOME_FAILED;
        error_describe(&outcome->problem, EIO, "Splunk answered HTTP %ld with code %d; %s",
                       http->status, fault->code, fault->advice);
    }
}

const struct destination destination_splunk = {
    .type = "splunk",
    .max_event_bytes = MAX_EVENT_BYTES,
    .needs_ascii = true,
    .open = open_splunk,
    .send = post,
};
