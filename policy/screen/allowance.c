/* policy/screen/allowance.c: bound the processor time that one context may take. */
#include "policy/screen/allowance.h"

#include <errno.h>

#include "base/clock.h"
#include "base/error.h"

struct allowance allowance_start(void)
{
    return (struct allowance){ .end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) +
                                         (uint64_t)ALLOWANCE_SECONDS * CLOCK_NS_PER_S };
}

int allowance_check(struct allowance *allowance, struct error *err)
{
    const uint64_t tick_ns = clock_ns(CLOCK_MONOTONIC_COARSE);

    if (tick_ns != allowance->checked_ns && clock_ns(CLOCK_THREAD_CPUTIME_ID) > allowance->end_ns)
        return error_set(err, ETIME, "the limit of %d s of processor time for one context",
                         ALLOWANCE_SECONDS);
    allowance->checked_ns = tick_ns;
    return 0;
}
