/* agent/daemon/journal_checkpoint.c: sign the log, and rotate it. */
#include <fcntl.h>
#include <string.h>

#include "agent/daemon/journal_state.h"
#include "audit/checkpoint.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"

enum { CHECKPOINT_DELAY_MS = 2000 };

int journal_open_key(struct daemon *daemon, struct error *err)
{
    struct journal *journal = daemon->journal;

    if (!journal->has_key && key_open(daemon->layout.data_dir, &journal->key, err) < 0)
        return error_result(err);
    journal->has_key = true;
    return 0;
}

static void remember(char **unsaved, const char *line)
{
    free(*unsaved);
    *unsaved = memory_or_abort(asprintf(unsaved, "%s\n", line) < 0 ? NULL : *unsaved);
}

static int write_checkpoint(struct daemon *daemon, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct journal *journal = daemon->journal;
    struct writer *writer = &journal->writer;
    struct checkpoint checkpoint = { .first = writer->first,
                                     .through = writer->next_seq - 1,
                                     .head = writer->head };
    const struct audit_event event = { .seq = writer->next_seq,
                                       .time_ns = clock_ns(CLOCK_REALTIME),
                                       .host = daemon->host,
                                       .kind = EVENT_LIFECYCLE,
                                       .op = "checkpoint",
                                       .count = 1 };

    checkpoint_sign(&checkpoint, &journal->key);

    const char *line =
        chain_seal(&arena, &writer->head,
                   checkpoint_splice(&arena, event_to_json(&arena, &event), &checkpoint));

    if (writer_append(writer, line, err) < 0)
        return error_result(err);
    journal->unsigned_since_ms = 0;
    flusher_add(&journal->flusher, writer->fd);
    remember(&journal->unsaved_latest, line);
    if (!MOVE(journal->has_anchor, true)) {
        flusher_add_path(&journal->flusher, writer->directory);
        remember(&journal->unsaved_anchor, line);
    }
    return 0;
}

int journal_rotate(struct daemon *daemon, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct journal *journal = daemon->journal;
    struct writer *writer = &journal->writer;
    struct segments segments = { 0 };

    if (journal_open_key(daemon, err) < 0 ||
        segment_list(&arena, writer->directory, &segments, err) < 0)
        return error_result(err);

    const size_t excess = budget_excess(&journal->budget, writer->directory, &segments);
    const uint64_t first = excess < segments.count ? segments.firsts[excess] : writer->next_seq;

    /* Never taken from what happens to be there, which would put our name to a removal. */
    if (excess > 0 && first > writer->first)
        writer->first = first;
    if (writer->fd >= 0)
        flusher_add(&journal->flusher, writer->fd);
    writer_close(writer);
    journal->has_anchor = journal->is_trim_due = false;
    memset(journal->recent_policies, 0, sizeof(journal->recent_policies));

    /* The checkpoint comes first, so that no reader finds a segment gone that it does not excuse.
     */
    const int result = write_checkpoint(daemon, err);

    if (excess == 0)
        return result;
    journal->dropped_ns = budget_drop(writer->directory, &segments, excess);
    journal->is_prune_due = true;
    /* On a full disk, there may be room now. */
    return result < 0 ? write_checkpoint(daemon, err) : 0;
}

/* A checkpoint that fails is no loss: the next one covers as much. */
void journal_sign(struct daemon *daemon, bool is_ending)
{
    struct journal *journal = daemon->journal;
    const uint64_t now_ms = clock_monotonic_ms();
    struct error unheard;

    if (journal->writer.is_signed)
        return;
    journal->unsigned_since_ms = journal->unsigned_since_ms ?: now_ms;
    if (!is_ending && now_ms - journal->unsigned_since_ms < CHECKPOINT_DELAY_MS)
        return;
    if (!writer_has_room(&journal->writer))
        journal_rotate(daemon, &unheard);
    else if (journal_open_key(daemon, &unheard) == 0)
        write_checkpoint(daemon, &unheard);
}

static void save(const char *directory, const char *name, char **unsaved)
{
    SCOPED(arena_release) struct arena arena = { 0 };

    if (*unsaved &&
        file_replace(AT_FDCWD, path_join(&arena, directory, name), *unsaved, strlen(*unsaved)) == 0)
        free(MOVE(*unsaved, NULL));
}

/* Any sooner, and a power failure could leave a copy of a line that the log never got. */
void journal_save_checkpoints(struct daemon *daemon)
{
    struct journal *journal = daemon->journal;

    if (!flusher_is_done(&journal->flusher))
        return;
    if (journal->flusher.failure)
        daemon_say("cannot sync %s: %s", journal->writer.directory,
                   strerror(MOVE(journal->flusher.failure, 0)));
    save(journal->writer.directory, CHECKPOINT_ANCHOR_FILE, &journal->unsaved_anchor);
    save(daemon->layout.data_dir, CHECKPOINT_LATEST_FILE, &journal->unsaved_latest);
}
