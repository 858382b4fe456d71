/* agent/daemon/trial.c: send a test event to each exporter. Each has a process of its own, so
 * it waits behind no backlog and moves no cursor. */
#include "agent/daemon/trial.h"

#include <string.h>

#include "audit/event.h"
#include "base/clock.h"
#include "base/scope.h"
#include "protocol/export.pb-c.h"
#include "sandbox/record.h"

enum { PATIENCE_S = 45 };

struct errand {
    struct client *client;
    struct child process;
    struct event *on_report;
    Finding *finding;
    const char *place, *success;
};

/* In the client's arena. */
struct trial {
    Diagnosis diagnosis;
    struct errand *errands;
    size_t waiting_count;
};

static void stop(struct errand *errand)
{
    daemon_unwatch(&errand->on_report);
    child_end(&errand->process);
}

static void conclude(struct errand *errand, const char *problem)
{
    struct client *client = errand->client;

    stop(errand);
    errand->finding->works = !problem;
    errand->finding->detail =
        arena_printf(&client->arena, "%s: %.500s", errand->place, problem ?: errand->success);
    if (--client->trial->waiting_count == 0)
        client_dismiss(client, CHANNEL_MESSAGE(DIAGNOSIS, diagnosis, &client->trial->diagnosis));
}

static void on_report(int fd, short what, void *context)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct errand *errand = context;
    ProtobufCMessage *any = NULL;
    struct error err;
    const int result = channel_receive_as(&errand->process.channel, &arena,
                                          &export_report__descriptor, &any, &err);
    const ExportReport *report = (ExportReport *)any;

    (void)fd;
    if (result == 0)
        conclude(errand, report->tally && report->tally->sent > 0 ? NULL : report->problem);
    else if (result != -EAGAIN)
        conclude(errand, "the exporter's process ended");
    else if (what & EV_TIMEOUT)
        conclude(errand, arena_printf(&arena, "no outcome after %d s", PATIENCE_S));
}

/* Never the URL, whose user, path or query may be a secret. */
static const char *place_of(struct arena *arena, const Exporter *exporter)
{
    const bool is_ipv6 = strchr(exporter->host, ':');

    return exporter->path[0]
               ? arena_strdup(arena, exporter->path)
               : arena_printf(arena, "%s://%s%s%s:%u", exporter->scheme, is_ipv6 ? "[" : "",
                              exporter->host, is_ipv6 ? "]" : "", exporter->port);
}

static void start(struct errand *errand, Exporter *exporter, char *line)
{
    struct daemon *daemon = errand->client->daemon;
    struct arena *arena = &errand->client->arena;
    ExportJob job = EXPORT_JOB__INIT;
    struct error err;

    job.exporter = exporter;
    job.test_line = line;
    errand->finding->name = arena_strdup(arena, exporter->name);
    errand->place = place_of(arena, exporter);
    errand->success = strcmp(exporter->type, "syslog") == 0
                          ? "sent; syslog does not confirm receipt"
                          : "took the event";
    if (child_ask(&errand->process, daemon->image_fds[IMAGE_EXPORTER], &job.base, NULL, 0, &err) <
        0) {
        conclude(errand, err.text);
        return;
    }
    errand->on_report = daemon_watch(daemon, errand->process.channel.fd, on_report, errand);
    event_add(errand->on_report, &(struct timeval){ .tv_sec = PATIENCE_S });
}

void trial_begin(struct client *client)
{
    struct arena *arena = &client->arena;
    const Exports *exports = client->daemon->exports;
    struct trial *trial = ARENA_NEW(arena, struct trial);
    char *line = event_to_json(arena, &(struct audit_event){ .time_ns = clock_ns(CLOCK_REALTIME),
                                                             .host = client->daemon->host,
                                                             .kind = EVENT_LIFECYCLE,
                                                             .op = "test",
                                                             .count = 1,
                                                             .detail = "from picket audit test" });

    *trial = (struct trial){ DIAGNOSIS__INIT,
                             arena_alloc(arena, exports->n_exporters * sizeof(struct errand)),
                             exports->n_exporters };
    client->trial = trial;
    if (exports->n_exporters == 0)
        client_dismiss(client, CHANNEL_MESSAGE(DIAGNOSIS, diagnosis, &trial->diagnosis));
    for (size_t i = 0; i < exports->n_exporters; i++) {
        trial->errands[i] =
            (struct errand){ client, CHILD_NONE, .finding = RECORD_NEW(arena, Finding, finding) };
        ARENA_APPEND(arena, trial->diagnosis.findings, trial->diagnosis.n_findings,
                     trial->errands[i].finding);
        start(&trial->errands[i], exports->exporters[i], line);
    }
}

void trial_end(struct client *client)
{
    for (size_t i = 0; client->trial && i < client->trial->diagnosis.n_findings; i++)
        stop(&client->trial->errands[i]);
}
