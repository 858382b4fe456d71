/* exporters/parcel.c: a line of the log, made ready to send. */
#include "exporters/parcel.h"

#include <sodium.h>
#include <string.h>
#include <utf8proc.h>

#include "audit/event_fields.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/scope.h"
#include "base/text.h"
#include "exporters/ocsf.h"

#define LINE_START "{\"v\":"

/* cJSON reads numbers as doubles, which are exact only this far. */
#define LARGEST_SEQ ((double)(UINT64_C(1) << 53))

enum { DECIMAL = 10, NS_PER_US = 1000, DELETE = 0x7f, FIRST_ASTRAL = 0x10000, ESCAPE_BYTES = 6 };
enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_BITS = 10 };
enum { CONTINUATION_MASK = 0xc0, CONTINUATION = 0x80 };

/* The shortest cut leaves the id and the time whole. */
enum { SHORTEST_TEXT = 2 * PARCEL_ID_BYTES, BYTES_FOR_AN_ITEM = 16 };

static char *put_escape(char *out, int32_t unit)
{
    return out + snprintf(out, ESCAPE_BYTES + 1, "\\u%04x", (uint16_t)unit);
}

static char *to_ascii(struct arena *arena, const char *json)
{
    const uint8_t *in = (const uint8_t *)json;
    size_t size = 1;

    for (size_t i = 0; in[i]; i++)
        size += in[i] < DELETE ? 1 : ESCAPE_BYTES;

    char *ascii = arena_alloc(arena, size), *out = ascii;

    while (*in) {
        int32_t point = *in;
        const ssize_t length = point < DELETE ? 1 : utf8proc_iterate(in, -1, &point);

        in += length > 0 ? length : 1;
        if (point >= FIRST_ASTRAL) {
            out = put_escape(out, HIGH_SURROGATE + ((point - FIRST_ASTRAL) >> SURROGATE_BITS));
            out = put_escape(out, LOW_SURROGATE + (point & ((1 << SURROGATE_BITS) - 1)));
        } else if (point >= DELETE) {
            out = put_escape(out, point);
        } else {
            *out++ = point < 0 ? '?' : (char)point;
        }
    }
    return ascii;
}

char *parcel_print(struct arena *arena, const cJSON *json)
{
    SCOPED(scope_free) char *text = memory_or_abort(cJSON_PrintUnformatted(json));

    return to_ascii(arena, text);
}

/* The id follows `v`, so that the line still starts and ends as the log's do. */
static char *with_id(struct arena *arena, const char *line)
{
    const int head = (int)strcspn(line, ",");
    uint8_t hash[crypto_hash_sha256_BYTES];
    char id[2 * PARCEL_ID_BYTES + 1];

    crypto_hash_sha256(hash, (const uint8_t *)line, strlen(line));
    sodium_bin2hex(id, sizeof(id), hash, PARCEL_ID_BYTES);
    return arena_printf(arena, "%.*s,\"id\":\"%s\"%s", head, line, id, line + head);
}

static bool read_time(const char *text, uint64_t *out_ns)
{
    struct tm parts = { 0 };
    const char *rest = strptime(text, EVENT_TIME_FORMAT, &parts);

    if (!rest || strlen(text) != strlen("1970-01-01T00:00:00.000000Z") || strchr(text, ' ') ||
        rest[0] != '.' || strcmp(rest + 1 + strspn(rest + 1, "0123456789"), "Z") != 0)
        return false;
    *out_ns =
        (uint64_t)timegm(&parts) * CLOCK_NS_PER_S + strtoull(rest + 1, NULL, DECIMAL) * NS_PER_US;
    return true;
}

static enum parcel_severity severity_of(const cJSON *event)
{
    const char *verdict = json_text(event, "verdict"), *op = json_text(event, "op");

    if (strcmp(verdict, "denied") == 0 || strcmp(json_text(event, "kind"), "loss") == 0 ||
        strstr(op, "refuse") || strstr(op, "drop") || strcmp(op, "uncovered") == 0)
        return PARCEL_WARNING;
    return strcmp(verdict, "would_deny") == 0 ? PARCEL_NOTICE : PARCEL_INFO;
}

static void cut(cJSON *value, size_t limit)
{
    if (cJSON_IsString(value) && strlen(value->valuestring) > limit) {
        size_t end = limit;

        while (end > 0 && ((uint8_t)value->valuestring[end] & CONTINUATION_MASK) == CONTINUATION)
            end--;
        value->valuestring[end] = '\0';
    }
    if (cJSON_IsArray(value)) {
        cJSON *extra = cJSON_GetArrayItem(value, (int)(limit / BYTES_FOR_AN_ITEM));

        for (cJSON *next; extra; extra = next) {
            next = extra->next;
            cJSON_Delete(cJSON_DetachItemViaPointer(value, extra));
        }
    }
    for (cJSON *part = value->child; part; part = part->next)
        cut(part, limit);
}

static void render(struct arena *arena, struct parcel *parcel, const char *native,
                   const struct parcel_form *form)
{
    SCOPED(json_release) cJSON *ocsf = form->is_ocsf ? ocsf_of(arena, parcel, native) : NULL;

    parcel->json = ocsf             ? parcel_print(arena, ocsf)
                   : form->is_ascii ? to_ascii(arena, native)
                                    : native;
    parcel->size = strlen(parcel->json);
}

/* Before encoding, since a receiver that cuts a message leaves JSON that no one can read. */
static void shorten(struct arena *arena, struct parcel *parcel, const struct parcel_form *form)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    size_t limit = SHORTEST_TEXT;

    while (2 * limit < form->max_bytes)
        limit *= 2;
    cJSON_AddTrueToObject(parcel->event, "truncated");
    for (; parcel->size > form->max_bytes && limit >= SHORTEST_TEXT; limit /= 2) {
        arena_release(&scratch);
        cut(parcel->event, limit);
        render(&scratch, parcel, parcel_print(&scratch, parcel->event), form);
    }
    parcel->json = arena_strdup(arena, parcel->json);
}

bool parcel_make(struct arena *arena, const char *line, const struct parcel_form *form,
                 struct parcel *out)
{
    if (!text_starts_with(line, LINE_START) || !text_is_utf8(line))
        return false;

    const char *native = with_id(arena, line);
    SCOPED(json_release) cJSON *event = cJSON_ParseWithOpts(native, NULL, true);
    const double seq = json_number(event, "seq");
    uint64_t time_ns = 0;

    if (!read_time(json_text(event, "time"), &time_ns) || seq < 0 || seq >= LARGEST_SEQ)
        return false;
    *out =
        (struct parcel){ .seq = (uint64_t)seq, .time_ns = time_ns, .severity = severity_of(event) };
    out->event = MOVE(event, NULL);
    render(arena, out, native, form);
    if (form->max_bytes && out->size > form->max_bytes)
        shorten(arena, out, form);
    return true;
}

void parcel_release(struct parcel *parcel)
{
    cJSON_Delete(MOVE(parcel->event, NULL));
}
