/* agent/cli/progress.h: a line on stderr that says how far a long job has got. It shows only on a
 * terminal, and only once the job has taken a moment. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it shows nothing. */
struct progress {
    const char *label;
    uint64_t due_ms;
    bool is_enabled, is_shown;
};

/* `label`, such as "verifying", is borrowed. */
struct progress progress_start(const char *label);

/* In any unit. It reads the clock, so call it for each batch and not for each line. */
void progress_update(struct progress *progress, uint64_t done, uint64_t total);

/* Takes the line away, as before other output; a later update brings it back. Fits SCOPED(). */
void progress_clear(struct progress *progress);
