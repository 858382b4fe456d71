/* agent/cli/feed.h: the lines of the log that the caller may read. Root reads the files, and others
 * ask picketd. */
#pragma once
#include "audit/gaps.h"
#include "audit/reader.h"

struct feed {
    reader_visitor *visit;
    void (*on_caught_up)(void *context); /* before each wait for more */
    void *context;
    bool follows;
    uint64_t follow_until_ns; /* 0 is for ever */
    bool shows_progress;

    struct gaps gaps; /* so far */
};

/* Stops early if stdout fails. */
int feed_read(struct feed *feed, struct error *err);
