/* audit/lines.h: every line of one segment as it was when opened, damaged or not. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct error;

/* Set `fd` to -1 before lines_open(). */
struct lines {
    int fd;
    const char *path; /* borrowed */
    char *window;
    uint64_t offset, size; /* of the window in the file; of the file */
    size_t used, filled;

    const char *text; /* lasts until the next call; one that is too long for the log is empty */
    size_t length;
    bool is_unfinished;
};

int lines_open(struct lines *lines, const char *path, struct error *err);

/* 1 for a line, 0 at the end, or -errno. */
int lines_next(struct lines *lines, struct error *err);

/* Fits SCOPED(). */
void lines_close(struct lines *lines);
