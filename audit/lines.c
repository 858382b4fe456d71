/* audit/lines.c: every line of one segment, damaged or not. */
#include "audit/lines.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "audit/segment.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"

enum { USUAL_READ = 64 * 1024 };

int lines_open(struct lines *lines, const char *path, struct error *err)
{
    struct stat st;

    *lines = (struct lines){ .fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), .path = path };
    if (lines->fd < 0 || fstat(lines->fd, &st) < 0)
        return error_set(err, errno, "cannot read %s: %m", path);
    if (!S_ISREG(st.st_mode))
        return error_set(err, EINVAL, "%s is not a regular file", path);
    lines->size = (uint64_t)st.st_size;
    lines->window = memory_or_abort(malloc(SEGMENT_MAX_LINE));
    return 0;
}

/* Reads from the line's start again: on a full disk, the writer takes back part of a line and puts
 * another in its place. */
static int refill(struct lines *lines, size_t wanted, struct error *err)
{
    lines->offset += MOVE(lines->used, 0);

    const ssize_t got = pread(lines->fd, lines->window, MIN(wanted, lines->size - lines->offset),
                              (off_t)lines->offset);

    if (got < 0)
        return error_set(err, errno, "cannot read %s: %m", lines->path);
    lines->filled = (size_t)got;
    return 0;
}

int lines_next(struct lines *lines, struct error *err)
{
    bool is_too_long = false;

    for (size_t wanted = 0;;) {
        const char *start = lines->window + lines->used;
        const char *end = memchr(start, '\n', lines->filled - lines->used);

        if (end || lines->filled < wanted) {
            const size_t length = end ? (size_t)(end - start) : lines->filled;

            lines->text = start;
            lines->length = is_too_long ? 0 : length;
            lines->is_unfinished = !end;
            lines->used += length + (end != NULL);
            return end || length > 0 || is_too_long;
        }
        if (wanted == SEGMENT_MAX_LINE) {
            is_too_long = true;
            lines->used = lines->filled;
        }
        wanted = wanted ? SEGMENT_MAX_LINE : USUAL_READ;
        if (refill(lines, wanted, err) < 0)
            return error_result(err);
    }
}

void lines_close(struct lines *lines)
{
    scope_close(&lines->fd);
    free(lines->window);
}
