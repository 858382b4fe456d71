/* audit/reader.h: read the log a batch at a time, oldest first, while it is being written. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct error;

enum { READER_BATCH_BYTES = 64 * 1024 }; /* or one line, if that is longer */

/* A place in the log. It holds no resource. Zeroed but for `directory`, it is at the start. */
struct reader {
    const char *directory;
    uint64_t segment, offset;
    uint64_t last_segment;  /* the newest when reading began, so that a flood cannot prolong it */
    uint64_t damaged_count; /* lines that were passed over */
    bool is_done;
};

/* `line` has no newline, and lasts for the call. */
typedef void reader_visitor(void *context, const char *line);

/* Visits the next lines, which may be none. An unfinished last line is not one. */
int reader_step(struct reader *reader, reader_visitor *visit, void *context, struct error *err);
