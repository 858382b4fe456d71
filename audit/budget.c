/* audit/budget.c: keep the log within its size. */
#include "audit/budget.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "audit/checkpoint.h"
#include "audit/policies.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/scope.h"

enum {
    MAX_SEGMENT_BYTES = 16 << 20,
    SEGMENT_SHARES = 16,
    LINE_SHARES = 8,
    POLICY_SHARES = 8,
};

struct budget budget_divide(uint64_t max_bytes)
{
    const uint64_t whole = MAX(max_bytes ?: BUDGET_DEFAULT_BYTES, BUDGET_MIN_BYTES);
    struct budget budget = { .line_bytes = MIN(whole / LINE_SHARES, SEGMENT_MAX_LINE),
                             .segment_bytes = MIN(whole / SEGMENT_SHARES, MAX_SEGMENT_BYTES),
                             .policy_bytes = MIN(whole / POLICY_SHARES, POLICIES_MAX_BYTES) };

    /* The open segment may run over by a line. Then there are the anchor, and its draft or the next
     * segment's. */
    budget.closed_bytes = whole - budget.segment_bytes - budget.line_bytes - budget.policy_bytes -
                          2 * CHECKPOINT_MAX_LINE;
    return budget;
}

static struct stat look_at(const char *directory, uint64_t segment)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct stat st;

    return stat(segment_path(&arena, directory, segment), &st) == 0 ? st : (struct stat){ 0 };
}

size_t budget_excess(const struct budget *budget, const char *directory,
                     const struct segments *segments)
{
    uint64_t total = 0;

    for (size_t count = segments->count; count > 0; count--) {
        total += (uint64_t)look_at(directory, segments->firsts[count - 1]).st_size;
        if (total > budget->closed_bytes)
            return count;
    }
    return 0;
}

uint64_t budget_drop(const char *directory, const struct segments *segments, size_t count)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct timespec written = { 0 };

    for (size_t i = 0; i < count; i++) {
        written = look_at(directory, segments->firsts[i]).st_mtim;
        unlink(segment_path(&arena, directory, segments->firsts[i]));
    }
    return (uint64_t)written.tv_sec * CLOCK_NS_PER_S + (uint64_t)written.tv_nsec;
}
