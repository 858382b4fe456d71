/* agent/daemon/export.c: the exporters and the metrics, all together. */
#include "agent/daemon/export.h"

#include <poll.h>
#include <string.h>

#include "agent/daemon/follower.h"
#include "agent/daemon/journal.h"
#include "base/clock.h"
#include "base/scope.h"

enum { CLOSE_PATIENCE_MS = 2000, CLOSE_STEP_MS = 2 };

/* The metrics have the empty name. */
static const char *name_of(const ExportJob *job)
{
    return job->exporter ? job->exporter->name : "";
}

static bool is_wanted(const Exports *exports, const char *name)
{
    for (size_t i = 0; i < exports->n_exporters; i++)
        if (strcmp(exports->exporters[i]->name, name) == 0)
            return true;
    return !name[0] && exports->metrics[0];
}

static void assign(struct daemon *daemon, Exporter *exporter, const char *metrics)
{
    struct follower *follower = daemon->followers;
    ExportJob job = EXPORT_JOB__INIT;

    job.exporter = exporter;
    job.metrics = (char *)metrics;
    while (follower && strcmp(name_of(follower->job), name_of(&job)) != 0)
        follower = follower->next;
    follower_assign(follower ?: follower_new(daemon), &job);
}

void export_configure(struct daemon *daemon)
{
    const Exports *exports = daemon->exports;

    for (struct follower *follower = daemon->followers, *next; follower; follower = next) {
        next = follower->next;
        if (!is_wanted(exports, name_of(follower->job)))
            follower_free(follower);
    }
    for (size_t i = 0; i < exports->n_exporters; i++)
        assign(daemon, exports->exporters[i], "");
    if (exports->metrics[0])
        assign(daemon, NULL, exports->metrics);
}

void export_tick(struct daemon *daemon)
{
    for (struct follower *follower = daemon->followers; follower; follower = follower->next)
        follower_tick(follower);
}

bool export_has_work(const struct daemon *daemon)
{
    for (const struct follower *follower = daemon->followers; follower; follower = follower->next)
        if (follower->cursor.next_seq < journal_quiet_from(daemon) && follower_has_work(follower))
            return true;
    return false;
}

/* Not by the event loop, whose other watches would write to the closed log. */
void export_close(struct daemon *daemon)
{
    const uint64_t deadline_ms = clock_monotonic_ms() + CLOSE_PATIENCE_MS;

    while (export_has_work(daemon) && clock_monotonic_ms() < deadline_ms) {
        export_tick(daemon);
        poll(NULL, 0, CLOSE_STEP_MS);
        for (struct follower *follower = daemon->followers; follower; follower = follower->next)
            if (follower->phase != FOLLOWER_DOWN)
                follower_hear(follower);
    }
    for (struct follower *follower = daemon->followers, *next; follower; follower = next) {
        next = follower->next;
        follower_free(follower);
    }
}
