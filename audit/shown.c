/* audit/shown.c: text and events as a page shows them. */
#include "audit/shown.h"

#include <string.h>

#include "audit/event_fields.h"
#include "base/arena.h"
#include "base/text.h"

#define CUT " [\u2026cut\u2026] "
#define MORE "[\u2026more]"

enum { CONTINUATION_MASK = 0xc0, CONTINUATION = 0x80 };

static bool is_within_character(const char *at)
{
    return ((unsigned char)*at & CONTINUATION_MASK) == CONTINUATION;
}

const char *shown_text(struct arena *arena, const char *bytes)
{
    const char *text = bytes ? text_for_terminal(arena, bytes) : NULL;
    const size_t half = (SHOWN_MAX_BYTES - strlen(CUT)) / 2;

    if (!text || strlen(text) <= SHOWN_MAX_BYTES)
        return text;

    const char *head_end = text + half, *tail = strchr(text, '\0') - half;

    while (is_within_character(head_end))
        head_end--;
    while (is_within_character(tail))
        tail++;
    return arena_printf(arena, "%.*s" CUT "%s", (int)(head_end - text), text, tail);
}

static void show_words(struct arena *arena, struct event_words *words)
{
    const char **items = NULL;
    size_t count = 0;

    for (size_t bytes = 0; count < words->count;) {
        const bool is_full = count == SHOWN_MAX_WORDS || bytes >= SHOWN_MAX_BYTES;
        const char *word = is_full ? MORE : shown_text(arena, words->items[count]);

        ARENA_APPEND(arena, items, count, word);
        if (is_full)
            break;
        bytes += strlen(word);
    }
    *words = (struct event_words){ items, count };
}

const char *shown_event(struct arena *arena, struct audit_event event)
{
    for (const struct event_field *field = event_fields; field->key; field++) {
        void *at = (char *)&event + field->offset;

        if (field->type == FIELD_TEXT || field->type == FIELD_BYTES)
            *(const char **)at = shown_text(arena, *(const char **)at);
        else if (field->type == FIELD_WORDS)
            show_words(arena, at);
    }
    event.container = (struct event_container){ shown_text(arena, event.container.id),
                                                shown_text(arena, event.container.name),
                                                shown_text(arena, event.container.image) };
    event.heartbeat = NULL; /* its `detail` sums it up */
    /* Every line has these, and once is enough. */
    if (event.kind != EVENT_LIFECYCLE && event.sandbox)
        event.host = event.policy = event.policy_sha256 = event.engine = NULL;
    return event_to_json(arena, &event);
}
