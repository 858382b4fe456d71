/* agent/cli/events.c: `picket events`. */
#include <inttypes.h>
#include <signal.h>

#include "agent/cli/commands.h"
#include "agent/cli/options.h"
#include "agent/cli/print.h"
#include "agent/cli/supervisor.h"
#include "audit/reader.h"
#include "audit/sentence.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "sandbox/layout.h"

struct listing {
    bool is_json, has_begun;
};

/* An event of a later version is still shown, as it is. */
static void print_event(void *context, const char *line)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct listing *listing = context;
    struct audit_event event;
    struct error unheard;

    listing->has_begun = true;
    if (listing->is_json)
        puts(line);
    else if (event_from_json(&arena, line, &event, &unheard) == 0)
        puts(sentence_of_event(&arena, &event));
    else
        print_line(stdout, "%s", line);
}

static int read_files(struct arena *arena, struct listing *listing, struct error *err)
{
    struct layout layout;

    if (layout_find(arena, &layout, err) < 0)
        return error_result(err);

    struct reader reader = { .directory = layout.audit_dir };

    while (!reader.is_done && !ferror(stdout))
        if (reader_step(&reader, print_event, listing, err) < 0)
            return error_result(err);
    if (reader.damaged_count > 0)
        return error_set(err, EBADMSG, "passed over %" PRIu64 " damaged line%s in %s",
                         reader.damaged_count, reader.damaged_count == 1 ? "" : "s",
                         layout.audit_dir);
    return 0;
}

static int ask_once(struct listing *listing, struct error *err)
{
    SCOPED(channel_close) struct channel channel = { .fd = -1 };
    EventQuery query = EVENT_QUERY__INIT;

    if (supervisor_ask(CHANNEL_MESSAGE(EVENTS, events, &query), NULL, 0, &channel, err) < 0)
        return error_result(err);
    while (!ferror(stdout)) {
        SCOPED(arena_release) struct arena arena = { 0 };
        Message *reply = NULL;

        if (channel_receive(&channel, &arena, &reply, err) < 0)
            return error_result(err);
        if (reply->body_case == MESSAGE__BODY_FINISHED)
            break;
        if (reply->body_case == MESSAGE__BODY_FAILURE)
            return error_set(err, EIO, "%s", reply->failure->text);
        if (reply->body_case != MESSAGE__BODY_EVENT)
            return error_set(err, EPROTO, "picketd's reply is no event");
        print_event(listing, reply->event->json);
    }
    return 0;
}

static int ask(struct listing *listing, struct error *err)
{
    for (int tries = 0; tries < SUPERVISOR_TRIES; tries++) {
        const int result = ask_once(listing, err);

        if (result != -EPIPE)
            return result;
        if (listing->has_begun)
            return error_set(err, EPIPE, "picketd stopped before the end of the log; try again");
    }
    return error_set(err, EPIPE, SUPERVISOR_SILENT);
}

int command_events(struct arena *arena, const struct options *options)
{
    struct listing listing = { .is_json = options->json };
    struct error err;

    /* A closed pipe ends us without a word, even if our parent ignores the signal. */
    signal(SIGPIPE, SIG_DFL);

    const int result = geteuid() == 0 ? read_files(arena, &listing, &err) : ask(&listing, &err);

    fflush(stdout);
    return result < 0 ? print_failure(STATUS_NO, err.text) : 0;
}
