/* tests/fuzz/event_fuzz.c: any bytes as an event's line, and as its target. */
#include <string.h>

#include "audit/event.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_round_trip(struct arena *arena, const struct audit_event *event)
{
    const char *json = event_to_json(arena, event);
    struct error err;
    struct audit_event back;

    if (!text_is_utf8(json) || strpbrk(json, "\n\x1b\x7f") || strstr(json, "\xc2\x9b"))
        abort();
    if (event_from_json(arena, json, &back, &err) < 0)
        abort();
    if (strcmp(event_to_json(arena, &back), json) != 0)
        abort();
    if (event->target && strcmp(event->target, back.target) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *text = arena_strndup(&arena, (const char *)data, size);
    struct error err;
    struct audit_event event;

    if (event_from_json(&arena, text, &event, &err) == 0)
        check_round_trip(&arena, &event);
    check_round_trip(&arena, &(struct audit_event){ .target = text, .exe = text });
    return 0;
}
