/* audit/sentence.c: an event as one line for people to read. */
#include "audit/sentence.h"

#include <inttypes.h>

#include "audit/event_fields.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/scope.h"
#include "base/text.h"

static const char *const verdicts[] = {
    [EVENT_DENIED] = "denied",
    [EVENT_WOULD_DENY] = "would deny",
    [EVENT_ALLOWED] = "allowed",
};

static void put(FILE *out, const char *before, const char *text)
{
    if (text)
        fprintf(out, "%s%s", before, text);
}

static void put_action(FILE *out, const struct audit_event *event)
{
    put(out, " ", verdicts[event->verdict]);
    if (event->kind == EVENT_LOSS)
        fprintf(out, " lost %" PRIu64, event->count);
    put(out, " ", event->op);
    put(out, " ", event->target);
    put(out, " -> ", event->to);
    for (size_t i = 0; i < event->argv.count; i++)
        put(out, " ", event->argv.items[i]);
    if (event->kind != EVENT_LOSS && event->count > 1)
        fprintf(out, " (%" PRIu64 " times)", event->count);
}

static void put_circumstances(FILE *out, const struct audit_event *event)
{
    put(out, "; name ", event->name);
    put(out, "; container ", event->container.name ?: event->container.id);
    put(out, "; by ", event->exe);
    if (event->pid)
        fprintf(out, "; pid %" PRIu32, event->pid);
    put(out, "; rule ", event->rule);
    put(out, "; ", event->reason);
    if (event->has_status)
        fprintf(out, "; status %" PRIu32, event->status);
    put(out, "; ", event->detail);
}

char *sentence_of_event(struct arena *arena, const struct audit_event *event)
{
    const time_t seconds = (time_t)(event->time_ns / CLOCK_NS_PER_S);
    char when[sizeof("1970-01-01T00:00:00")] = "";
    SCOPED(scope_free) char *text = NULL;
    size_t size = 0;
    FILE *out = memory_or_abort(open_memstream(&text, &size));
    struct tm parts;

    strftime(when, sizeof(when), EVENT_TIME_FORMAT, gmtime_r(&seconds, &parts));
    fprintf(out, "%sZ %-12s", when, event->sandbox_name ?: event->sandbox ?: "-");
    put_action(out, event);
    put_circumstances(out, event);
    fclose(out);
    return text_for_terminal(arena, memory_or_abort(text));
}
