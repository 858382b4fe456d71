/* exporters/ocsf.h: an event in the Open Cybersecurity Schema Framework. */
#pragma once
#include "exporters/parcel.h"

#define OCSF_VERSION "1.8.0"

/* `native` is the event's JSON, and goes whole into `unmapped`. The caller deletes the result. */
cJSON *ocsf_of(struct arena *arena, const struct parcel *parcel, const char *native);
