/* audit/glance.h: find a field in one of the log's lines without parsing it.
 *
 * A quote inside a JSON string is escaped, so no hostile text can pass for a key. Keys are string
 * literals, and must not be those of `container` or `heartbeat`. */
#pragma once
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { GLANCE_DECIMAL = 10 };

static inline const char *glance_after(const char *line, const char *mark)
{
    const char *found = strstr(line, mark);

    return found ? found + strlen(mark) : NULL;
}

/* The rest of the line from the field's value, or NULL. */
#define GLANCE(line, key) glance_after((line), ",\"" key "\":")

/* The same, from within the opening quote. */
#define GLANCE_TEXT(line, key) glance_after((line), ",\"" key "\":\"")

#define GLANCE_IS(line, key, text) (strstr((line), ",\"" key "\":\"" text "\"") != NULL)

/* 0 if it is absent. */
#define GLANCE_NUMBER(line, key) ((uint64_t)strtoull(GLANCE(line, key) ?: "", NULL, GLANCE_DECIMAL))
