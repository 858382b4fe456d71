/* tests/bench/timing.h: the clock and the median that the benchmark programs share. */
#pragma once
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

static inline int64_t timing_now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline int timing_compare(const void *left, const void *right)
{
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

    return (a > b) - (a < b);
}

/* Sorts the samples. */
static inline int64_t timing_median(int64_t *samples, size_t count)
{
    qsort(samples, count, sizeof(*samples), timing_compare);
    return samples[count / 2];
}
