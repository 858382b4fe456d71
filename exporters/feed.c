/* exporters/feed.c: read a stretch of a segment as parcels. */
#include "exporters/feed.h"

#include <string.h>
#include <sys/param.h>

#include "audit/segment.h"
#include "base/scope.h"

enum { USUAL_READ = 256 * 1024 };

static void take_line(struct feed *feed, struct feed_load *load, const char *line, size_t length)
{
    struct feed_place *place = &feed->place;
    size_t place_count = load->count;
    struct parcel parcel;

    place->offset += length + 1;
    if (strlen(line) != length || !parcel_make(&load->arena, line, &feed->form, &parcel)) {
        place->damaged_count++;
        place->next_seq += place->next_seq > 0;
        return;
    }
    if (place->next_seq > 0 && parcel.seq > place->next_seq)
        place->removed_count += parcel.seq - place->next_seq;
    place->next_seq = parcel.seq + 1;
    ARENA_APPEND(&load->arena, load->parcels, load->count, parcel);
    ARENA_APPEND(&load->arena, load->places, place_count, *place);
}

int feed_read(struct feed *feed, struct feed_load *load, struct error *err)
{
    static const size_t sizes[] = { USUAL_READ, SEGMENT_MAX_LINE };
    const uint64_t start = feed->place.offset;

    if (start >= feed->end)
        return 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const size_t size = MIN(sizes[i], feed->end - start);
        char *bytes = arena_alloc(&load->arena, size);
        const ssize_t got = pread(feed->fd, bytes, size, (off_t)start);

        if (got < 0)
            return error_set(err, errno, "cannot read the log: %m");
        for (char *line = bytes, *end; (end = memchr(line, '\n', (size_t)(bytes + got - line)));
             line = end + 1) {
            *end = '\0';
            take_line(feed, load, line, (size_t)(end - line));
        }
        if (feed->place.offset > start)
            return 1;
        if ((size_t)got < sizes[i]) {
            feed->place.offset = feed->is_closed ? feed->end : start;
            return feed->is_closed;
        }
    }
    /* No line is this long. Its end is counted as damaged when it is reached. */
    feed->place.offset += SEGMENT_MAX_LINE - 1;
    return 1;
}

void feed_release(struct feed_load *load)
{
    for (size_t i = 0; i < load->count; i++)
        parcel_release(&load->parcels[i]);
    arena_release(&load->arena);
}
