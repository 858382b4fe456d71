/* audit/reader.c: read the log a batch at a time. */
#include "audit/reader.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "audit/segment.h"
#include "audit/skim.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"

/* Tells a segment from a later one with its name, and perhaps its inode. 0 if it is gone. */
static uint64_t mark_of(struct arena *arena, const struct reader *reader, uint64_t segment)
{
    struct statx st;

    if (statx(AT_FDCWD, segment_path(arena, reader->directory, segment), 0, STATX_INO | STATX_BTIME,
              &st) < 0)
        return 0;
    return st.stx_ino ^ ((uint64_t)st.stx_btime.tv_sec * CLOCK_NS_PER_S + st.stx_btime.tv_nsec);
}

static void note_bounds(struct arena *arena, struct reader *reader, const struct segments *segments)
{
    reader->first_segment = segments->firsts[0];
    reader->first_mark = mark_of(arena, reader, reader->first_segment);
    reader->last_segment = segments->firsts[segments->count - 1];
}

static int advance(struct arena *arena, struct reader *reader, struct error *err)
{
    struct segments segments = { 0 };
    size_t next = 0;

    if (segment_list(arena, reader->directory, &segments, err) < 0)
        return error_result(err);
    if (reader->segment == 0 && segments.count > 0)
        note_bounds(arena, reader, &segments);
    while (next < segments.count && segments.firsts[next] <= reader->segment)
        next++;
    reader->is_done = next == segments.count || segments.firsts[next] > reader->last_segment;
    if (!reader->is_done) {
        if (reader->next_seq > 0 && segments.firsts[next] > reader->next_seq)
            reader->missed_count += segments.firsts[next] - reader->next_seq;
        reader->segment = reader->next_seq = segments.firsts[next];
        reader->offset = 0;
    }
    return 0;
}

/* What a power failure leaves is a run of NULs, or a line with no beginning. */
static bool is_intact(const char *line, size_t length)
{
    return text_starts_with(line, "{\"v\":") && strlen(line) == length && line[length - 1] == '}';
}

static void note_start(struct reader *reader, const char *line)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct audit_event event;
    struct error unheard;

    reader->has_read_time = reader->segment == 1;
    if (reader->has_read_time || skim_event(&arena, line, &event, &unheard) < 0)
        return;
    reader->has_read_time = true;
    reader->dropped_until_ns = event.time_ns;
}

/* Returns the number of bytes in whole lines. */
static size_t visit_lines(struct reader *reader, char *bytes, size_t size, reader_visitor *visit,
                          void *context)
{
    size_t used = 0;

    for (char *end; used < READER_BATCH_BYTES && (end = memchr(bytes + used, '\n', size - used));
         used = (size_t)(end + 1 - bytes)) {
        *end = '\0';
        reader->next_seq += reader->next_seq > 0;
        if (!is_intact(bytes + used, (size_t)(end - bytes) - used)) {
            reader->damaged_count++;
            continue;
        }
        if (!reader->has_read_time)
            note_start(reader, bytes + used);
        visit(context, bytes + used);
    }
    return used;
}

int reader_step(struct reader *reader, reader_visitor *visit, void *context, struct error *err)
{
    static const size_t sizes[] = { READER_BATCH_BYTES, SEGMENT_MAX_LINE };
    SCOPED(arena_release) struct arena arena = { 0 };

    if (reader->segment == 0)
        return advance(&arena, reader, err);

    const char *path = segment_path(&arena, reader->directory, reader->segment);
    SCOPED(scope_close) const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    /* It was the oldest, and has been dropped. */
    if (fd < 0 && errno == ENOENT)
        return advance(&arena, reader, err);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        char *bytes = arena_alloc(&arena, sizes[i]);
        const ssize_t got = fd < 0 ? -1 : pread(fd, bytes, sizes[i], (off_t)reader->offset);

        if (got < 0)
            return error_set(err, errno, "cannot read %s: %m", path);

        const size_t used = visit_lines(reader, bytes, (size_t)got, visit, context);

        reader->offset += used;
        if (used > 0)
            return 0;
        if ((size_t)got < sizes[i]) {
            reader->damaged_count += got > 0 && reader->segment != reader->last_segment;
            return advance(&arena, reader, err);
        }
    }
    /* No line is this long. Its end is counted as damaged when it is reached. */
    reader->offset += SEGMENT_MAX_LINE - 1;
    return 0;
}

/* -1 if it is gone. */
static off_t size_of(struct arena *arena, const struct reader *reader, uint64_t segment)
{
    struct stat st;

    return stat(segment_path(arena, reader->directory, segment), &st) == 0 ? st.st_size : -1;
}

/* A log only ever loses segments from its front, and one that was gone does not come back. */
static bool is_replaced(const struct reader *was, const struct reader *now)
{
    if (now->first_segment != was->first_segment)
        return now->first_segment < was->first_segment;
    return now->first_mark != 0 && now->first_mark != was->first_mark;
}

int reader_resume(struct reader *reader, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct segments segments = { 0 };

    if (segment_list(&arena, reader->directory, &segments, err) < 0)
        return error_result(err);
    reader->is_done = false;

    const struct reader was = *reader;

    /* Noted before the segment in hand is read again, so that its last lines cannot be missed. */
    if (segments.count > 0)
        note_bounds(&arena, reader, &segments);
    if (segments.count == 0 || is_replaced(&was, reader)) {
        reader->segment = reader->offset = 0;
        return 0;
    }

    /* A segment is only ever cut back to a line's end. */
    const off_t size = size_of(&arena, reader, reader->segment);

    if (size >= 0 && (uint64_t)size < reader->offset) {
        reader->offset = 0;
        reader->next_seq = reader->segment;
    }
    return 0;
}

int reader_seek(struct reader *reader, uint64_t seq, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct segments segments = { 0 };

    if (segment_list(&arena, reader->directory, &segments, err) < 0)
        return error_result(err);
    if (segments.count == 0)
        return 0;
    note_bounds(&arena, reader, &segments);
    reader->segment = reader->first_segment;
    for (size_t i = 0; i < segments.count && segments.firsts[i] <= seq; i++)
        reader->segment = segments.firsts[i];
    reader->next_seq = reader->segment;
    if (seq > 0 && reader->segment > seq)
        reader->missed_count = reader->segment - seq - 1;
    return 0;
}

void reader_measure(const struct reader *reader, uint64_t *out_done_bytes, uint64_t *out_bytes)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct segments segments = { 0 };
    struct error unheard;

    *out_done_bytes = reader->offset;
    *out_bytes = 0;
    segment_list(&arena, reader->directory, &segments, &unheard);
    for (size_t i = 0; i < segments.count && segments.firsts[i] <= reader->last_segment; i++) {
        const off_t size = size_of(&arena, reader, segments.firsts[i]);

        *out_bytes += size > 0 ? (uint64_t)size : 0;
        if (segments.firsts[i] < reader->segment)
            *out_done_bytes = *out_bytes + reader->offset;
    }
    if (*out_done_bytes > *out_bytes)
        *out_done_bytes = *out_bytes;
}
