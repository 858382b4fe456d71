/* audit/skim.c: read an event quickly. Each take_*() cuts up a copy of the line in place, and
 * returns false at anything that event_to_json() would not have written. */
#include "audit/skim.h"

#include <ctype.h>
#include <string.h>

#include "audit/event_fields.h"
#include "base/arena.h"
#include "base/clock.h"

#define HEAD "{\"v\":1"

enum { DECIMAL = 10, MAX_DIGITS = 15, MICROSECOND_DIGITS = 6, NS_PER_US = 1000 };

_Static_assert(EVENT_VERSION == 1, "HEAD spells the version");

static inline bool take(char **at, const char *text)
{
    const bool found = strncmp(*at, text, strlen(text)) == 0;

    *at += found ? strlen(text) : 0;
    return found;
}

static bool take_text(char **at, const char **out)
{
    char *end = take(at, "\"") ? strchr(*at, '"') : NULL;

    if (!end)
        return false;
    *out = *at;
    *end = '\0';
    *at = end + 1;
    return true;
}

static bool take_number(char **at, uint64_t *out)
{
    const char *start = *at;

    for (*out = 0; isdigit((unsigned char)**at) && *at < start + MAX_DIGITS; ++*at)
        *out = *out * DECIMAL + (uint64_t)(**at - '0');
    return *at > start;
}

static bool take_small(char **at, uint32_t *out)
{
    uint64_t number;
    const bool is_number = take_number(at, &number);

    *out = (uint32_t)number;
    return is_number && number <= UINT32_MAX;
}

static bool take_words(struct arena *arena, char **at, struct event_words *out)
{
    const char **items = NULL, *word;

    while (take(at, items ? "," : "[")) {
        if (!take_text(at, &word))
            return false;
        ARENA_APPEND(arena, items, out->count, word);
    }
    out->items = items;
    return items && take(at, "]");
}

static bool take_container(char **at, struct event_container *out)
{
    return take(at, "{\"id\":") && take_text(at, &out->id) &&
           (!take(at, ",\"name\":") || take_text(at, &out->name)) &&
           (!take(at, ",\"image\":") || take_text(at, &out->image)) && take(at, "}");
}

static bool take_time(char **at, uint64_t *out_ns)
{
    struct tm parts = { 0 };
    uint64_t microseconds;

    *at = take(at, "\"") ? strptime(*at, EVENT_TIME_FORMAT ".", &parts) : NULL;

    const char *fraction = *at;
    const time_t seconds = fraction ? timegm(&parts) : -1;

    if (seconds < 0 || (uint64_t)seconds >= UINT64_MAX / CLOCK_NS_PER_S ||
        !take_number(at, &microseconds) || *at != fraction + MICROSECOND_DIGITS)
        return false;
    *out_ns = (uint64_t)seconds * CLOCK_NS_PER_S + microseconds * NS_PER_US;
    return take(at, "Z\"");
}

static bool take_choice(char **at, const struct event_field *field, uint32_t *out)
{
    const char *text;

    if (!take_text(at, &text))
        return false;
    for (*out = 0; *out < field->choice_count; ++*out)
        if (field->choices[*out] && strcmp(field->choices[*out], text) == 0)
            return true;
    return false;
}

static bool take_value(struct arena *arena, char **at, const struct event_field *field,
                       struct audit_event *event)
{
    void *place = (char *)event + field->offset;

    switch (field->type) {
    case FIELD_TEXT:
    case FIELD_BYTES:
        return take_text(at, place);
    case FIELD_WORDS:
        return take_words(arena, at, place);
    case FIELD_CONTAINER:
        return take_container(at, place);
    case FIELD_COUNT:
    case FIELD_SERIAL:
        return take_number(at, place);
    case FIELD_MARKED:
        *((bool *)event + field->mark_offset) = true;
        return take_small(at, place);
    case FIELD_PID:
        return take_small(at, place);
    case FIELD_FLAG:
        *(bool *)place = true;
        return take(at, "true");
    case FIELD_TIME:
        return take_time(at, place);
    case FIELD_CHOICE:
        return take_choice(at, field, place);
    default:
        return false;
    }
}

static bool take_event(struct arena *arena, char *at, struct audit_event *event)
{
    const struct event_field *field = event_fields;
    bool has_kind = false;
    const char *key;

    if (!take(&at, HEAD))
        return false;
    while (!take(&at, "}")) {
        /* The chain's link, which is no part of the event. */
        if (take(&at, ",\"hash\":"))
            return take_text(&at, &key) && strcmp(at, "}") == 0 && has_kind;
        if (!take(&at, ",") || !take_text(&at, &key) || !take(&at, ":"))
            return false;
        while (field->key && strcmp(field->key, key) != 0)
            field++;
        if (!field->key || !take_value(arena, &at, field, event))
            return false;
        has_kind |= field++->offset == offsetof(struct audit_event, kind);
    }
    return *at == '\0' && has_kind;
}

int skim_event(struct arena *arena, const char *line, struct audit_event *out, struct error *err)
{
    struct audit_event event = { 0 };

    if (strchr(line, '\\') || !take_event(arena, arena_strdup(arena, line), &event))
        return event_from_json(arena, line, out, err);
    *out = event;
    return 0;
}
