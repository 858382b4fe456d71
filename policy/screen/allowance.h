/* policy/screen/allowance.h: bound the processor time that one context may take. */
#pragma once
#include <stdint.h>

struct error;

enum { ALLOWANCE_SECONDS = 2 };

struct allowance {
    uint64_t end_ns;     /* by the thread's own clock, so that a busy host changes no decision */
    uint64_t checked_ns; /* by a clock that is cheap to read */
};

struct allowance allowance_start(void);

/* Fails once it is spent. Cheap enough for an inner loop. */
int allowance_check(struct allowance *allowance, struct error *err);
