/* audit/writer.h: append lines to the log. A directory has one writer at a time. */
#pragma once
#include <stdint.h>

struct error;

/* The caller sets the first three, and `fd` to -1. */
struct writer {
    const char *directory; /* made if it is missing; its parent is not */
    uint64_t segment_bytes, max_bytes;

    int fd;
    uint64_t next_seq;
    uint64_t torn_count; /* unfinished lines that were cut off; the caller may reset it */
};

/* Makes `next_seq` the position of the next line: it takes up the log where it ends, and starts a
 * segment when one is due. It is cheap, and comes before each append. -EPERM if the directory is
 * not the caller's alone, and -EPROTO as for segment_list(). */
int writer_prepare(struct writer *writer, struct error *err);

/* `line` has no newline. On success the kernel has all of it; otherwise it takes no position, and
 * the writer can be tried again. */
int writer_append(struct writer *writer, const char *line, struct error *err);

void writer_close(struct writer *writer);
