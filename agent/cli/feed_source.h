/* agent/cli/feed_source.h: what the two sources of a feed share. */
#pragma once
#include "agent/cli/feed.h"
#include "agent/cli/progress.h"

enum {
    FEED_RETRY_MS = 250, /* while there is nothing to watch */
    FEED_CHECK_MS = 1000,
};

struct progress feed_progress(bool is_shown);

int feed_from_files(struct feed *feed, const char *directory, struct error *err);
int feed_from_picketd(struct feed *feed, struct error *err);

/* Waits for `fd`, which may be -1, for `timeout_ms` at most. Returns false if following is over. */
bool feed_await(struct feed *feed, int fd, int timeout_ms);
