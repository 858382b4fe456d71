/* agent/cli/progress.c: a line on stderr that says how far a long job has got. */
#include "agent/cli/progress.h"

#include <string.h>

#include "agent/cli/print.h"
#include "base/clock.h"
#include "base/scope.h"

#define ERASE_LINE "\r\033[K"

enum { FIRST_DELAY_MS = 300, INTERVAL_MS = 100, PERCENT = 100 };

struct progress progress_start(const char *label)
{
    return (struct progress){ .label = label,
                              .due_ms = clock_monotonic_ms() + FIRST_DELAY_MS,
                              .is_enabled = isatty(STDERR_FILENO) &&
                                            strcmp(getenv("TERM") ?: "", "dumb") != 0 };
}

void progress_update(struct progress *progress, uint64_t done, uint64_t total)
{
    if (!progress->is_enabled || clock_monotonic_ms() < progress->due_ms)
        return;
    progress->due_ms = clock_monotonic_ms() + INTERVAL_MS;

    const pid_t foreground = tcgetpgrp(STDERR_FILENO);

    /* From the background, it would write over the shell's prompt. */
    if (foreground > 0 && foreground != getpgrp())
        return;
    fprintf(stderr, ERASE_LINE PRINT_PREFIX "%s: %d%%", progress->label,
            done < total ? (int)((double)done / (double)total * PERCENT) : PERCENT);
    progress->is_shown = true;
}

void progress_clear(struct progress *progress)
{
    if (MOVE(progress->is_shown, false))
        fputs(ERASE_LINE, stderr);
}
