/* agent/cli/feed_files.c: root's feed, which needs no picketd. */
#include <sys/inotify.h>

#include "agent/cli/feed_source.h"
#include "base/error.h"
#include "base/scope.h"

enum { STEPS_A_MEASURE = 64, NOTICE_BYTES = 4096 };

static int catch_up(struct feed *feed, struct reader *reader, bool shows_progress,
                    struct error *err)
{
    SCOPED(progress_clear) struct progress progress = feed_progress(shows_progress);

    for (uint64_t steps = 1; !reader->is_done && !ferror(stdout); steps++) {
        uint64_t done_bytes, bytes;

        if (reader_step(reader, feed->visit, feed->context, err) < 0)
            return error_result(err);
        if (shows_progress && steps % STEPS_A_MEASURE == 0) {
            reader_measure(reader, &done_bytes, &bytes);
            progress_update(&progress, done_bytes, bytes);
        }
    }
    feed->gaps.has_dropped_oldest |= reader->first_segment > 1;
    feed->gaps.dropped_until_ns = reader->dropped_until_ns;
    feed->gaps.damaged_count = reader->damaged_count;
    feed->gaps.missed_count = reader->missed_count;
    return 0;
}

/* Comes before each read, so that no write goes unnoticed. The directory may be new or not there
 * yet, and the host may have no watches left. */
static bool watch(int fd, const char *directory)
{
    char notices[NOTICE_BYTES];

    while (read(fd, notices, sizeof(notices)) == sizeof(notices))
        continue;
    return inotify_add_watch(fd, directory, IN_MODIFY | IN_CREATE | IN_MOVED_TO | IN_DELETE) >= 0;
}

int feed_from_files(struct feed *feed, const char *directory, struct error *err)
{
    struct reader reader = { .directory = directory };

    if (catch_up(feed, &reader, feed->shows_progress, err) < 0)
        return error_result(err);
    if (!feed->follows)
        return 0;

    SCOPED(scope_close) const int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);

    for (;;) {
        const bool is_watched = watch(fd, directory);

        if (reader_resume(&reader, err) < 0 || catch_up(feed, &reader, false, err) < 0)
            return error_result(err);
        if (!feed_await(feed, fd, is_watched ? FEED_CHECK_MS : FEED_RETRY_MS))
            return 0;
    }
}
