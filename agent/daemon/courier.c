/* agent/daemon/courier.c: poll for bundles, and put the good ones in force.
 *
 * A poll is one process that fetches and, if the bundle has changed, a second that examines it.
 * The bytes pass through here unread. */
#include "agent/daemon/courier.h"

#include <sodium/randombytes.h>
#include <string.h>
#include <sys/param.h>

#include "agent/daemon/courier_report.h"
#include "agent/daemon/fleet.h"
#include "base/clock.h"
#include "base/scope.h"
#include "base/text.h"
#include "sandbox/record.h"

enum {
    JITTER_SHARE = 5,       /* a wait is cut short by up to a fifth */
    START_SPREAD_MS = 5000, /* for a host that has a bundle already */
    FIRST_RETRY_MS = 1000,  /* doubles, until the server has been reached once */
    SECOND_LOOK_MS = 10000, /* for the other half of an upload to arrive */
    /* An ETag made of a file's size and time can stay the same through a change. */
    DISTRUST_ETAG_MS = 3600 * CLOCK_MS_PER_S,
    FETCH_GRACE_MS = 5000,
    EXAM_PATIENCE_S = 300,
};

enum phase { RESTING, FETCHING, EXAMINING };

struct courier {
    struct daemon *daemon;
    struct arena source_arena, seen_arena, refusal_arena;
    const BundleSource *source;
    const BundleSeen *seen;
    const BundleVerdict *refusal; /* of what was seen, or NULL */
    const char *signature_note;   /* the fetcher's, on what was seen */
    struct courier_told told;

    enum phase phase;
    struct child child;
    struct event *timer, *watch;
    uint64_t retry_ms;    /* 0 once the server has been reached */
    uint64_t distrust_ms; /* when the ETag is next left out */
    bool is_failing;
};

static void set_timer(struct courier *courier, uint64_t ms)
{
    evtimer_add(courier->timer,
                &((struct timeval){ (time_t)(ms / CLOCK_MS_PER_S),
                                    (suseconds_t)(ms % CLOCK_MS_PER_S * CLOCK_MS_PER_S) }));
}

static void stop_child(struct courier *courier)
{
    daemon_unwatch(&courier->watch);
    child_end(&courier->child);
    courier->phase = RESTING;
}

/* Ends a poll. The next comes within `every`, and within `soon_ms` too unless that is 0. */
static void rest(struct courier *courier, const char *problem, uint64_t soon_ms)
{
    const uint64_t ms = MIN(soon_ms ?: UINT64_MAX, courier->source->every_ms);

    stop_child(courier);
    fleet_note_contact(courier->daemon, FLEET_BUNDLE, problem);
    set_timer(courier, ms - randombytes_uniform(ms / JITTER_SHARE));
}

static void remember(struct courier *courier, const BundleSeen *seen, const char *note)
{
    arena_release(&courier->seen_arena);
    courier->seen = seen ? (BundleSeen *)record_copy(&courier->seen_arena, &seen->base)
                         : RECORD_NEW(&courier->seen_arena, BundleSeen, bundle_seen);
    courier->signature_note = arena_strdup(&courier->seen_arena, note);
}

static void set_refusal(struct courier *courier, const BundleVerdict *verdict)
{
    arena_release(&courier->refusal_arena);
    courier->refusal =
        verdict ? (BundleVerdict *)record_copy(&courier->refusal_arena, &verdict->base) : NULL;
}

static bool awaits_signature(const struct courier *courier)
{
    return courier->refusal && strcmp(courier->refusal->reason, "signature") == 0;
}

/* Ends a poll that reached the server. */
static void conclude(struct courier *courier)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *server = courier->source->server;

    if (courier->refusal)
        courier_report_refused(courier->daemon, server, courier->refusal, &courier->told);
    rest(courier, courier->refusal ? courier_report_text(&arena, server, courier->refusal) : NULL,
         0);
}

static void refuse(struct courier *courier, const char *reason, const char *detail)
{
    BundleVerdict verdict = BUNDLE_VERDICT__INIT;

    verdict.reason = (char *)reason;
    verdict.detail = (char *)detail;
    set_refusal(courier, &verdict);
    conclude(courier);
}

/* The bundle may not be to blame, so the next poll starts afresh. */
static void fail_to_examine(struct courier *courier, const char *cause)
{
    remember(courier, NULL, "");
    refuse(courier, "fault", cause);
}

static void fail_to_fetch(struct courier *courier, const char *cause)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *problem =
        arena_printf(&arena, "cannot get the bundle from %s: %s", courier->source->server, cause);

    if (strcmp(problem, courier->daemon->feeds[FLEET_BUNDLE].problem) != 0)
        daemon_say("%s", problem);
    courier->is_failing = true;
    rest(courier, problem, courier->retry_ms);
    courier->retry_ms = MIN(2 * courier->retry_ms, courier->source->every_ms);
}

static void on_answer(int fd, short what, void *context);

static int start_job(struct courier *courier, const BundleJob *job, uint64_t patience_ms,
                     struct error *err)
{
    struct daemon *daemon = courier->daemon;

    /* Never the same process: one that has talked to the network may say anything. */
    stop_child(courier);
    if (child_ask(&courier->child, daemon->image_fds[IMAGE_BUNDLE], &job->base, NULL, 0, err) < 0)
        return error_result(err);
    courier->phase = job->fetch ? FETCHING : EXAMINING;
    courier->watch = daemon_watch(daemon, courier->child.channel.fd, on_answer, courier);
    set_timer(courier, patience_ms);
    return 0;
}

static void start_fetch(struct courier *courier)
{
    BundleSeen seen = *courier->seen;
    BundleFetch fetch = BUNDLE_FETCH__INIT;
    BundleJob job = BUNDLE_JOB__INIT;
    struct error err;

    if (clock_monotonic_ms() >= courier->distrust_ms) {
        seen.etag = "";
        courier->distrust_ms =
            clock_monotonic_ms() + DISTRUST_ETAG_MS - randombytes_uniform(DISTRUST_ETAG_MS / 2);
    }
    fetch.route = courier->source->route;
    fetch.seen = &seen;
    fetch.awaits_signature = awaits_signature(courier);
    job.fetch = &fetch;
    if (start_job(courier, &job, fetch.route->timeout_ms + FETCH_GRACE_MS, &err) < 0)
        fail_to_fetch(courier, err.text);
}

static void start_exam(struct courier *courier, ProtobufCBinaryData archive)
{
    const FleetPart *in_force = courier->daemon->feeds[FLEET_BUNDLE].part;
    const BundleSource *source = courier->source;
    BundleExam exam = BUNDLE_EXAM__INIT;
    BundleJob job = BUNDLE_JOB__INIT;
    HostConfig terms = HOST_CONFIG__INIT;
    FleetPart held;
    struct error err;

    if (in_force) {
        terms.bundle = in_force->config->bundle;
        held = *in_force;
        held.config = &terms;
        exam.held = &held;
    }
    exam.archive = archive;
    exam.signature = courier->seen->signature;
    exam.keys = source->keys;
    exam.n_keys = source->n_keys;
    exam.name = source->route->name;
    exam.is_name_given = source->route->is_name_given;
    job.exam = &exam;
    if (start_job(courier, &job, (uint64_t)EXAM_PATIENCE_S * CLOCK_MS_PER_S, &err) < 0)
        fail_to_examine(courier, err.text);
}

static void take_fetched(struct arena *arena, struct courier *courier, const BundleFetched *fetched)
{
    const char *problem = text_for_terminal(arena, arena_printf(arena, "%.500s", fetched->problem));

    if (fetched->outcome == BUNDLE_FETCHED__OUTCOME__FAILED || !fetched->seen) {
        fail_to_fetch(courier, problem);
        return;
    }
    if (MOVE(courier->is_failing, false))
        daemon_say("reached %s again", courier->source->server);
    courier->retry_ms = 0;
    remember(courier, fetched->seen, problem);
    if (fetched->outcome == BUNDLE_FETCHED__OUTCOME__CHANGED)
        start_exam(courier, fetched->archive);
    else if (fetched->outcome == BUNDLE_FETCHED__OUTCOME__OVERSIZED)
        refuse(courier, "size", problem);
    else
        conclude(courier);
}

static void take_verdict(struct arena *arena, struct courier *courier, BundleVerdict *verdict)
{
    const char *server = courier->source->server;
    const bool was_awaiting = awaits_signature(courier);
    struct error err;

    if (verdict->part) {
        verdict->part->source = (char *)server;
        if (fleet_put(courier->daemon, FLEET_BUNDLE, verdict->part, &err) < 0) {
            fail_to_examine(courier, err.text);
            return;
        }
        courier_report_applied(courier->daemon, server, verdict);
        /* Whatever is refused from now on is news. */
        courier->told = (struct courier_told){ 0 };
    }
    if (courier->signature_note[0])
        verdict->detail = arena_printf(arena, "%s (%s)", verdict->detail, courier->signature_note);
    set_refusal(courier, verdict->reason[0] ? verdict : NULL);
    /* The two files are not uploaded at one stroke, so one bad pair is no cause for alarm. */
    if (awaits_signature(courier) && !was_awaiting)
        rest(courier, courier_report_text(arena, server, verdict), SECOND_LOOK_MS);
    else
        conclude(courier);
}

static void lose_child(struct courier *courier)
{
    if (courier->phase == FETCHING)
        fail_to_fetch(courier, "the process that fetches it was killed, or ran out of time");
    else
        fail_to_examine(courier, "the process that examines it was killed, or ran out of time or "
                                 "memory; make its policies smaller");
}

static void on_answer(int fd, short what, void *context)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct courier *courier = context;
    const bool is_fetch = courier->phase == FETCHING;
    ProtobufCMessage *any = NULL;
    struct error err;
    const int result = channel_receive_as(
        &courier->child.channel, &arena,
        is_fetch ? &bundle_fetched__descriptor : &bundle_verdict__descriptor, &any, &err);

    (void)fd;
    (void)what;
    if (result == -EAGAIN)
        return;
    if (result < 0)
        lose_child(courier);
    else if (is_fetch)
        take_fetched(&arena, courier, (BundleFetched *)any);
    else
        take_verdict(&arena, courier, (BundleVerdict *)any);
}

static void on_timer(int fd, short what, void *context)
{
    struct courier *courier = context;

    (void)fd;
    (void)what;
    if (courier->phase == RESTING)
        start_fetch(courier);
    else
        lose_child(courier);
}

void courier_configure(struct daemon *daemon)
{
    BundleSource *source = daemon->config->bundle;
    struct courier *courier = daemon->courier;
    uint64_t delay_ms = 0;

    if (!source) {
        courier_close(daemon);
        return;
    }
    if (!source->route)
        return;
    if (!courier) {
        daemon->courier = courier = memory_or_abort(calloc(1, sizeof(*courier)));
        courier->daemon = daemon;
        courier->child = CHILD_NONE;
        courier->timer = memory_or_abort(evtimer_new(daemon->loop, on_timer, courier));
        if (daemon->feeds[FLEET_BUNDLE].part)
            delay_ms = randombytes_uniform(MIN(source->every_ms, START_SPREAD_MS));
    }
    stop_child(courier);
    arena_release(&courier->source_arena);
    courier->source = (BundleSource *)record_copy(&courier->source_arena, &source->base);
    source->route = NULL;
    remember(courier, NULL, "");
    set_refusal(courier, NULL);
    courier->retry_ms = FIRST_RETRY_MS;
    set_timer(courier, delay_ms);
}

void courier_close(struct daemon *daemon)
{
    struct courier *courier = MOVE(daemon->courier, NULL);

    if (!courier)
        return;
    stop_child(courier);
    event_free(courier->timer);
    arena_release(&courier->source_arena);
    arena_release(&courier->seen_arena);
    arena_release(&courier->refusal_arena);
    free(courier);
}
