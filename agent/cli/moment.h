/* agent/cli/moment.h: read a time from the command line. */
#pragma once
#include <stdint.h>

struct error;

/* As long as its last unit: a date is a whole day, and 09:30 a whole minute. */
struct moment {
    uint64_t start_ns, end_ns; /* since 1970; the end is not part of it */
};

/* RFC 3339, a local date with or without a time, or a duration before `now_ns`. */
int moment_parse(const char *text, uint64_t now_ns, struct moment *out, struct error *err);
