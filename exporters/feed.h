/* exporters/feed.h: read a stretch of a segment as parcels, and count what is missing from it. */
#pragma once
#include "base/arena.h"
#include "exporters/destination.h"

/* How far the reading has come. The counts only grow. */
struct feed_place {
    uint64_t offset;
    uint64_t next_seq; /* 0 if unknown */
    uint64_t removed_count, damaged_count;
};

struct feed {
    int fd;
    uint64_t end;
    bool is_closed; /* an unfinished last line will never be finished */
    struct parcel_form form;
    struct feed_place place; /* after all that has been read */
};

struct feed_load {
    struct arena arena;
    struct parcel *parcels;
    struct feed_place *places; /* after each parcel */
    size_t count;
};

/* Reads the next lines, of which none may be an event. Returns 1 if the feed moved on, 0 at its
 * end, or -errno. `load` starts zeroed, and feed_release() is due whatever the result. */
int feed_read(struct feed *feed, struct feed_load *load, struct error *err);

/* Fits SCOPED(). */
void feed_release(struct feed_load *load);
