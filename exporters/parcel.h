/* exporters/parcel.h: a line of the log, made ready to send. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/json.h"

struct arena;

enum { PARCEL_ID_BYTES = 16 };

enum parcel_severity { PARCEL_INFO, PARCEL_NOTICE, PARCEL_WARNING };

struct parcel_form {
    bool is_ocsf;
    bool is_ascii;
    size_t max_bytes; /* a longer event has its texts and lists cut short; 0 is no limit */
};

struct parcel {
    cJSON *event; /* in Picket's format, with `id` */
    uint64_t seq, time_ns;
    enum parcel_severity severity;
    const char *json; /* one line, in the form that was asked for */
    size_t size;
};

/* Whether the line is an event. If so, parcel_release() is due. */
bool parcel_make(struct arena *arena, const char *line, const struct parcel_form *form,
                 struct parcel *out);

void parcel_release(struct parcel *parcel);

/* One line of ASCII, which can drive no terminal and needs no byte order mark. */
char *parcel_print(struct arena *arena, const cJSON *json);
