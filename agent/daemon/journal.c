/* agent/daemon/journal.c: the supervisor's side of the audit log. */
#include "agent/daemon/journal.h"

#include <string.h>
#include <sys/stat.h>

#include "audit/segment.h"
#include "audit/writer.h"
#include "base/clock.h"
#include "base/scope.h"
#include "sandbox/record.h"
#include "sandbox/unlogged.pb-c.h"

/* In the run directory, which is usually not on the disk that is full. */
#define UNLOGGED_FILE "unlogged"

enum { SEGMENT_BYTES = 16 << 20, MAX_BYTES = 1 << 30, DATA_DIR_MODE = 0755 };

struct journal {
    struct writer writer;
    Unlogged unlogged;
    bool is_failing, has_unsaved_counts;
};

static void say_failure(struct journal *journal, const struct error *err)
{
    if (!MOVE(journal->is_failing, true))
        daemon_say("events are being counted and not logged: %s", err->text);
}

static void stamp(const struct daemon *daemon, struct audit_event *event)
{
    event->seq = 0;
    event->time_ns = event->time_ns ?: clock_ns(CLOCK_REALTIME);
    event->host = daemon->host;
}

/* Only a command line can be this long. */
static const char *fit(struct arena *arena, struct audit_event event, const char *line)
{
    event.detail = "argv is cut short";
    while (strlen(line) >= SEGMENT_MAX_LINE && event.argv.count > 0) {
        event.argv.count /= 2;
        line = event_to_json(arena, &event);
    }
    return line;
}

/* Unbuffered, so that whatever a client hears of is in the log, even if we are killed. Returns the
 * line, or NULL if it was not written. */
static char *write_event(struct arena *arena, struct daemon *daemon, struct audit_event *event,
                         bool is_handed)
{
    struct journal *journal = daemon->journal;
    struct error err;

    stamp(daemon, event);
    if (writer_prepare(&journal->writer, &err) == 0) {
        event->seq = journal->writer.next_seq;

        char *line = event_to_json(arena, event);

        ledger_place(daemon->ledger, is_handed ? event->seq : 0);
        if (writer_append(&journal->writer, fit(arena, *event, line), &err) == 0)
            return line;
        ledger_place(daemon->ledger, 0);
    }
    say_failure(journal, &err);
    return NULL;
}

static bool write_loss(struct daemon *daemon, const char *reason, const UnloggedCount *lost)
{
    SCOPED(arena_release) struct arena arena = { 0 };

    return write_event(&arena, daemon,
                       &(struct audit_event){ .kind = EVENT_LOSS,
                                              .reason = reason,
                                              .count = lost->count,
                                              .has_owner = lost->has_owner,
                                              .owner = lost->owner },
                       false);
}

static void count_unlogged(struct daemon *daemon, const UnloggedCount *more)
{
    Unlogged *unlogged = &daemon->journal->unlogged;
    size_t i = 0;

    while (i < unlogged->n_counts && (unlogged->counts[i]->has_owner != more->has_owner ||
                                      unlogged->counts[i]->owner != more->owner))
        i++;
    if (i == unlogged->n_counts)
        ARENA_APPEND(&daemon->arena, unlogged->counts, unlogged->n_counts,
                     RECORD_NEW(&daemon->arena, UnloggedCount, unlogged_count));
    unlogged->counts[i]->has_owner = more->has_owner;
    unlogged->counts[i]->owner = more->owner;
    unlogged->counts[i]->count += more->count;
    daemon->journal->has_unsaved_counts = true;
}

/* Returns whether every loss is now in the log. */
static bool write_losses(struct daemon *daemon)
{
    struct journal *journal = daemon->journal;
    const UnloggedCount torn = { .count = journal->writer.torn_count };
    bool has_written = false;

    if (torn.count > 0 && !write_loss(daemon, "torn-line", &torn))
        return false;
    journal->writer.torn_count -= torn.count;
    for (size_t i = 0; i < journal->unlogged.n_counts; i++) {
        UnloggedCount *lost = journal->unlogged.counts[i];

        if (lost->count == 0)
            continue;
        if (!write_loss(daemon, "log-write", lost))
            return false;
        lost->count = 0;
        has_written = journal->has_unsaved_counts = true;
    }
    if (has_written) {
        unlinkat(daemon->run_dir_fd, UNLOGGED_FILE, 0);
        journal->is_failing = journal->has_unsaved_counts = false;
        daemon_say("events are being logged again");
    }
    return true;
}

char *journal_append(struct arena *arena, struct daemon *daemon, struct audit_event *event)
{
    /* Nothing may follow a gap in the log before the gap's own line does. */
    char *line = write_losses(daemon) ? write_event(arena, daemon, event, true) : NULL;

    if (line)
        return line;
    count_unlogged(daemon, &(UnloggedCount){ .has_owner = event->has_owner,
                                             .owner = event->owner,
                                             .count = event->count ?: 1 });
    stamp(daemon, event);
    return event_to_json(arena, event);
}

void journal_tick(struct daemon *daemon)
{
    struct journal *journal = daemon->journal;
    struct error unheard;

    if (!write_losses(daemon) && journal->has_unsaved_counts)
        journal->has_unsaved_counts =
            record_save(daemon->run_dir_fd, UNLOGGED_FILE, &journal->unlogged.base, &unheard) < 0;
}

static void recall_unlogged(struct daemon *daemon)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    ProtobufCMessage *saved = NULL;
    struct error err;
    const int result =
        record_load(&arena, daemon->run_dir_fd, UNLOGGED_FILE, &unlogged__descriptor, &saved, &err);

    if (result < 0 && result != -ENOENT)
        daemon_say("%s", err.text);
    for (size_t i = 0; saved && i < ((Unlogged *)saved)->n_counts; i++)
        count_unlogged(daemon, ((Unlogged *)saved)->counts[i]);
}

int journal_open(struct daemon *daemon, struct error *err)
{
    struct journal *journal = ARENA_NEW(&daemon->arena, struct journal);

    *journal = (struct journal){ .writer = { .directory = daemon->layout.audit_dir,
                                             .segment_bytes = SEGMENT_BYTES,
                                             .max_bytes = MAX_BYTES,
                                             .fd = -1 },
                                 .unlogged = UNLOGGED__INIT };
    journal->unlogged.version = RECORD_VERSION;
    /* If this fails, so does the writer, which says why. */
    mkdir(daemon->layout.data_dir, DATA_DIR_MODE);

    const int result = writer_prepare(&journal->writer, err);

    if (result == -EPERM || result == -EPROTO)
        return result;
    if (result < 0)
        say_failure(journal, err);
    daemon->journal = journal;
    daemon->ledger = ledger_open(daemon->run_dir_fd);
    ledger_settle(daemon->ledger, journal->writer.next_seq);
    recall_unlogged(daemon);
    journal_tick(daemon);
    return 0;
}

void journal_close(struct daemon *daemon)
{
    journal_tick(daemon);
    writer_close(&daemon->journal->writer);
}

void journal_keep_policy(struct daemon *daemon, const char *sha256, const void *bytes, size_t size)
{
    (void)daemon, (void)sha256, (void)bytes, (void)size;
}
