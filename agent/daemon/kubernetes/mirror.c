/* agent/daemon/kubernetes/mirror.c: follow one collection: list it, watch it, and start over. */
#include "agent/daemon/kubernetes/mirror.h"

#include <sodium/randombytes.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/scope.h"

enum {
    LIST_PATIENCE_S = 90,
    WATCH_MIN_S = 300, /* and up to twice that, so that nodes do not come back together */
    WATCH_GRACE_S = 30,
    SOUND_WATCH_MS = 10000, /* one that ends sooner does not reset the pauses */
    MAX_OBJECTS = 10000,
    TOO_MANY_REQUESTS = 429,
};

static void set_text(char **place, const char *text)
{
    free(*place);
    *place = text && text[0] ? memory_or_abort(strdup(text)) : NULL;
}

static void begin(struct mirror *mirror)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct mirror_subject *subject = &mirror->subject;
    const unsigned watch_s = WATCH_MIN_S + randombytes_uniform(WATCH_MIN_S);
    struct api_request request = { .patience_s = LIST_PATIENCE_S };

    if (mirror->version)
        request = (struct api_request){
            .path = arena_printf(
                &arena,
                "%swatch=true&allowWatchBookmarks=true&timeoutSeconds=%u&resourceVersion=%s",
                subject->path, watch_s, api_escape(&arena, mirror->version)),
            .patience_s = watch_s + WATCH_GRACE_S,
            .is_stream = true
        };
    else if (mirror->next_page)
        request.path = arena_printf(&arena, "%slimit=%u&continue=%s", subject->path,
                                    subject->page_size, api_escape(&arena, mirror->next_page));
    else
        request.path = arena_printf(&arena, "%s%slimit=%u", subject->path, subject->first_page,
                                    subject->page_size);
    mirror->call = api_begin(mirror->api, &request);
}

static void forget_pages(struct mirror *mirror)
{
    cJSON_Delete(MOVE(mirror->listed, NULL));
    set_text(&mirror->next_page, NULL);
}

/* `problem` is NULL for what is a matter of course. */
static void retreat(struct mirror *mirror, const char *problem)
{
    const uint64_t now_ms = clock_monotonic_ms(), opened_ms = MOVE(mirror->opened_ms, 0);

    if (opened_ms && now_ms - opened_ms >= SOUND_WATCH_MS)
        mirror->failures = 0;
    mirror->due_ms = now_ms + api_pause_ms(mirror->call, &mirror->failures);
    api_end(&mirror->call);
    forget_pages(mirror);
    if (problem)
        uplink_note(mirror->uplink, mirror->subject.errand, problem);
}

/* A reply that is no list must never pass for an empty one, which would uncover every pod. */
static int take_page(struct mirror *mirror, struct error *err)
{
    SCOPED(json_release) cJSON *page = NULL;

    if (api_result(mirror->call, &page, err) < 0)
        return api_status(mirror->call) == API_NOT_FOUND
                   ? error_within(err, "install the chart's CustomResourceDefinitions")
                   : error_result(err);

    const cJSON *metadata = json_member(page, "metadata");
    cJSON *items = json_member(page, "items");

    if (!cJSON_IsArray(items) || !json_text(metadata, "resourceVersion")[0])
        return error_set(err, EBADMSG, "the reply is no list; check kubernetes.server");
    mirror->listed = mirror->listed ?: memory_or_abort(cJSON_CreateArray());
    while (items->child)
        cJSON_AddItemToArray(mirror->listed, cJSON_DetachItemViaPointer(items, items->child));
    if (cJSON_GetArraySize(mirror->listed) > MAX_OBJECTS)
        return error_set(err, E2BIG, "they pass the limit of %d; delete some", MAX_OBJECTS);
    api_end(&mirror->call);
    set_text(&mirror->next_page, json_text(metadata, "continue"));
    if (mirror->next_page)
        return 0;
    mirror->subject.replace(mirror->subject.context, mirror->listed);
    set_text(&mirror->version, json_text(metadata, "resourceVersion"));
    forget_pages(mirror);
    return 0;
}

/* False if the watch is over. */
static bool take_event(struct mirror *mirror, const char *line)
{
    SCOPED(json_release) cJSON *event = cJSON_Parse(line);
    const cJSON *object = json_member(event, "object");
    const char *type = json_text(event, "type");
    const char *version = json_text(json_member(object, "metadata"), "resourceVersion");
    const bool is_gone = strcmp(type, "DELETED") == 0;
    const bool is_change = is_gone || strcmp(type, "ADDED") == 0 || strcmp(type, "MODIFIED") == 0;

    if (version[0] && (is_change || strcmp(type, "BOOKMARK") == 0)) {
        if (is_change)
            mirror->subject.change(mirror->subject.context, object, is_gone);
        set_text(&mirror->version, version);
        uplink_note(mirror->uplink, mirror->subject.errand, NULL);
        return true;
    }

    /* The server has forgotten our place, or we may have missed a change: only a list will do. */
    const double code = json_number(object, "code");
    struct error err;

    if (code != TOO_MANY_REQUESTS)
        set_text(&mirror->version, NULL);
    error_describe(&err, EIO, "the watch ended with an error: %.500s",
                   json_text(object, "message")[0] ? json_text(object, "message")
                                                   : "an event cannot be understood");
    retreat(mirror, code == API_GONE ? NULL : err.text);
    return false;
}

static void follow_watch(struct mirror *mirror)
{
    const long status = api_status(mirror->call);
    struct error err;

    if (status == API_OK && !mirror->opened_ms) {
        mirror->opened_ms = clock_monotonic_ms();
        uplink_note(mirror->uplink, mirror->subject.errand, NULL);
    }
    for (const char *line; status == API_OK && (line = api_next_line(mirror->call));)
        if (!take_event(mirror, line))
            return;
    if (!api_is_done(mirror->call))
        return;
    if (status == API_GONE || status == API_NOT_FOUND)
        set_text(&mirror->version, NULL);
    retreat(mirror, api_result(mirror->call, NULL, &err) < 0 ? err.text : NULL);
}

void mirror_step(struct mirror *mirror)
{
    struct error err;

    if (mirror->call && mirror->version)
        follow_watch(mirror);
    else if (mirror->call && api_is_done(mirror->call) && take_page(mirror, &err) < 0)
        retreat(mirror, err.text);
    if (!mirror->call && clock_monotonic_ms() >= mirror->due_ms)
        begin(mirror);
}
