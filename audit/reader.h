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
    uint64_t first_segment; /* the oldest when reading began */
    uint64_t first_mark;    /* which file that was; 0 if it was gone */
    uint64_t next_seq;      /* by counting lines; 0 if unknown */
    uint64_t missed_count;  /* lines after the first that were removed before they were reached */
    bool has_read_time;
    uint64_t dropped_until_ns; /* the first line's time, unless it is in the log's first segment */
};

/* `line` has no newline, and lasts for the call. */
typedef void reader_visitor(void *context, const char *line);

/* Visits the next lines, which may be none. An unfinished last line is not one. */
int reader_step(struct reader *reader, reader_visitor *visit, void *context, struct error *err);

/* Lets a reader that is done go on to what has been written since. If the log has been replaced, it
 * starts again. */
int reader_resume(struct reader *reader, struct error *err);

/* Moves a new reader to the start of the segment that holds `seq`, the last line that was seen. */
int reader_seek(struct reader *reader, uint64_t seq, struct error *err);

/* How much of the log lies behind the reader, and how much there is. It looks at every segment. */
void reader_measure(const struct reader *reader, uint64_t *out_done_bytes, uint64_t *out_bytes);
