/* policy/screen/allowance.c: bound the processor time that one context may take. */
#include "policy/screen/allowance.h"

#include <errno.h>
#include <time.h>

#include "base/error.h"

enum { SECOND_NS = 1000000000 };

static int64_t read_ns(clockid_t clock)
{
    struct timespec now = { 0 };

    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * SECOND_NS + now.tv_nsec;
}

struct allowance allowance_start(void)
{
    return (struct allowance){ .end_ns = read_ns(CLOCK_THREAD_CPUTIME_ID) +
                                         (int64_t)ALLOWANCE_SECONDS * SECOND_NS };
}

int allowance_check(struct allowance *allowance, struct error *err)
{
    const int64_t tick_ns = read_ns(CLOCK_MONOTONIC_COARSE);

    if (tick_ns != allowance->checked_ns && read_ns(CLOCK_THREAD_CPUTIME_ID) > allowance->end_ns)
        return error_set(err, ETIME, "the limit of %d s of processor time for one context",
                         ALLOWANCE_SECONDS);
    allowance->checked_ns = tick_ns;
    return 0;
}
