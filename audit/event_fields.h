/* audit/event_fields.h: the fields of an event's JSON, for the code that writes and reads it. */
#pragma once
#include <stddef.h>

#define EVENT_TIME_FORMAT "%Y-%m-%dT%H:%M:%S"

enum event_field_type {
    FIELD_TEXT,      /* const char * */
    FIELD_BYTES,     /* the same, with its exact bytes under `hex_key` if it is not UTF-8 */
    FIELD_WORDS,     /* struct event_words */
    FIELD_CONTAINER, /* struct event_container */
    FIELD_OBJECT,    /* const char *, which is JSON already */
    FIELD_COUNT,     /* uint64_t */
    FIELD_SERIAL,    /* uint64_t, absent if 0 */
    FIELD_PID,       /* uint32_t, absent if 0 */
    FIELD_MARKED,    /* uint32_t, present if the bool at `mark_offset` is set */
    FIELD_FLAG,      /* bool, absent if false */
    FIELD_TIME,      /* uint64_t */
    FIELD_CHOICE,    /* an enum; absent if its entry in `choices` is NULL */
};

struct event_field {
    const char *key;
    enum event_field_type type;
    size_t offset; /* in struct audit_event */
    const char *hex_key;
    size_t mark_offset;
    const char *const *choices;
    size_t choice_count;
};

/* In the order of the line. A row with no key ends it. */
extern const struct event_field event_fields[];
