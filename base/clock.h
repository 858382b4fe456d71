/* base/clock.h: read a clock as one number. */
#pragma once
#include <stdint.h>
#include <time.h>

enum { CLOCK_NS_PER_MS = 1000000, CLOCK_MS_PER_S = 1000, CLOCK_NS_PER_S = 1000000000 };

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * CLOCK_NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_monotonic_ms(void)
{
    return clock_ns(CLOCK_MONOTONIC) / CLOCK_NS_PER_MS;
}
