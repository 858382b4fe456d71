/* audit/event_parse.c: read an event back from its line of JSON. */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "audit/event.h"
#include "audit/event_fields.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/json.h"
#include "base/scope.h"
#include "base/text.h"

/* cJSON reads numbers as doubles, which are exact only this far. */
#define LARGEST_COUNT ((UINT64_C(1) << 53) - 1)

enum { DECIMAL = 10, HEXADECIMAL = 16 };

static bool read_text(struct arena *arena, const cJSON *value, const char **out)
{
    if (!cJSON_IsString(value))
        return false;
    *out = arena_strdup(arena, value->valuestring);
    return true;
}

static bool read_hex(struct arena *arena, const cJSON *value, const char **out)
{
    const char *hex = cJSON_GetStringValue(value);

    if (!hex || strlen(hex) % 2 != 0 || hex[strspn(hex, "0123456789abcdef")] != '\0')
        return false;

    char *bytes = arena_alloc(arena, strlen(hex) / 2 + 1);

    for (*out = bytes; *hex; hex += 2) {
        *bytes = (char)strtoul((const char[]){ hex[0], hex[1], '\0' }, NULL, HEXADECIMAL);
        if (*bytes++ == '\0')
            return false;
    }
    return true;
}

static bool read_words(struct arena *arena, const cJSON *value, struct event_words *out)
{
    if (!cJSON_IsArray(value))
        return false;

    const char **items = arena_alloc(arena, (size_t)cJSON_GetArraySize(value) * sizeof(*items));

    out->items = items;
    for (const cJSON *item = value->child; item; item = item->next)
        if (!read_text(arena, item, &items[out->count++]))
            return false;
    return true;
}

static bool read_container(struct arena *arena, const cJSON *value, struct event_container *out)
{
    read_text(arena, json_member(value, "name"), &out->name);
    read_text(arena, json_member(value, "image"), &out->image);
    return read_text(arena, json_member(value, "id"), &out->id);
}

static bool read_object(struct arena *arena, const cJSON *value, const char **out)
{
    if (!cJSON_IsObject(value))
        return false;

    SCOPED(scope_free) char *json = memory_or_abort(cJSON_PrintUnformatted(value));

    *out = arena_strdup(arena, json);
    return text_is_utf8(json);
}

static bool read_number(const cJSON *value, uint64_t largest, uint64_t *out)
{
    if (!cJSON_IsNumber(value) || value->valuedouble < 0 || value->valuedouble > (double)largest)
        return false;
    *out = (uint64_t)value->valuedouble;
    return (double)*out == value->valuedouble;
}

static bool read_small(const cJSON *value, uint32_t *out)
{
    uint64_t number = 0;
    const bool valid = read_number(value, UINT32_MAX, &number);

    *out = (uint32_t)number;
    return valid;
}

static bool read_time(const cJSON *value, uint64_t *out_ns)
{
    struct tm parts = { 0 };
    const char *text = cJSON_GetStringValue(value);
    const char *rest = text ? strptime(text, EVENT_TIME_FORMAT, &parts) : NULL;
    const time_t seconds = rest ? timegm(&parts) : -1;

    if (seconds < 0 || (uint64_t)seconds >= UINT64_MAX / CLOCK_NS_PER_S)
        return false;
    *out_ns = (uint64_t)seconds * CLOCK_NS_PER_S;
    if (*rest == '.')
        for (uint64_t unit = CLOCK_NS_PER_S; isdigit((unsigned char)*++rest);)
            *out_ns += (uint64_t)(*rest - '0') * (unit /= DECIMAL);
    return strcmp(rest, "Z") == 0;
}

static bool read_choice(const cJSON *value, const struct event_field *field, uint32_t *out)
{
    const char *text = cJSON_GetStringValue(value);

    for (*out = 0; text && *out < field->choice_count; ++*out)
        if (field->choices[*out] && strcmp(field->choices[*out], text) == 0)
            return true;
    return false;
}

static bool read_field(struct arena *arena, const cJSON *object, const struct event_field *field,
                       struct audit_event *event)
{
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(object, field->key);
    const cJSON *hex = cJSON_GetObjectItemCaseSensitive(object, field->hex_key);
    void *at = (char *)event + field->offset;

    if (!value)
        return at != &event->kind;
    switch (field->type) {
    case FIELD_TEXT:
    case FIELD_BYTES:
        return hex ? read_hex(arena, hex, at) : read_text(arena, value, at);
    case FIELD_WORDS:
        return read_words(arena, value, at);
    case FIELD_CONTAINER:
        return read_container(arena, value, at);
    case FIELD_OBJECT:
        return read_object(arena, value, at);
    case FIELD_COUNT:
    case FIELD_SERIAL:
        return read_number(value, LARGEST_COUNT, at);
    case FIELD_MARKED:
        *((bool *)event + field->mark_offset) = true;
        return read_small(value, at);
    case FIELD_PID:
        return read_small(value, at);
    case FIELD_FLAG:
        *(bool *)at = cJSON_IsTrue(value);
        return cJSON_IsBool(value);
    case FIELD_TIME:
        return read_time(value, at);
    case FIELD_CHOICE:
        return read_choice(value, field, at);
    }
    return false;
}

int event_from_json(struct arena *arena, const char *json, struct audit_event *out,
                    struct error *err)
{
    SCOPED(json_release) cJSON *object = cJSON_ParseWithOpts(json, NULL, true);
    struct audit_event event = { 0 };
    uint32_t version = 0;

    if (!cJSON_IsObject(object))
        return error_set(err, EBADMSG, "an event is not a JSON object");
    if (!read_small(cJSON_GetObjectItemCaseSensitive(object, "v"), &version) ||
        version != EVENT_VERSION)
        return error_set(err, EBADMSG, "an event's 'v' is not %d", EVENT_VERSION);
    for (const struct event_field *field = event_fields; field->key; field++)
        if (!read_field(arena, object, field, &event))
            return error_set(err, EBADMSG, "an event has no valid '%s'", field->key);
    *out = event;
    return 0;
}
