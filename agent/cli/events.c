/* agent/cli/events.c: `picket events`. */
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "agent/cli/commands.h"
#include "agent/cli/feed.h"
#include "agent/cli/options.h"
#include "agent/cli/print.h"
#include "agent/cli/selection.h"
#include "audit/event_fields.h"
#include "audit/sentence.h"
#include "audit/skim.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/scope.h"

struct listing {
    struct feed feed;
    struct filter *filter;
    struct sentence_style style;
    bool is_json, has_printed, has_faults;
    uint64_t hidden_loss_count, unjudged_count; /* not yet said */
    struct gaps said;
};

static void print_event(struct listing *listing, const char *line, const struct audit_event *event)
{
    listing->has_printed = true;
    if (listing->is_json)
        puts(line);
    else if (event)
        sentence_print(stdout, &listing->style, event);
    else
        print_line(stdout, "%s", line);
}

static void take_line(void *context, const char *line)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct listing *listing = context;
    const bool takes_all = filter_is_empty(listing->filter);
    struct audit_event event;
    struct error unheard;

    if (!takes_all && !filter_may_concern(listing->filter, line))
        return;
    /* An event of a later version is still shown, as it is. */
    if ((takes_all && listing->is_json) || skim_event(&arena, line, &event, &unheard) < 0) {
        if (takes_all)
            print_event(listing, line, NULL);
        else
            listing->unjudged_count++;
        return;
    }

    const enum filter_outcome outcome = filter_judge(listing->filter, &event);

    if (filter_clears_losses(listing->filter, &event))
        listing->hidden_loss_count = 0;
    if (outcome == FILTER_MATCH)
        print_event(listing, line, &event);
    else if (outcome == FILTER_LOSS)
        listing->hidden_loss_count += event.count;
}

static bool say(const char *before, uint64_t count, const char *noun, const char *after)
{
    if (count > 0)
        fprintf(stderr, PRINT_PREFIX "%s %" PRIu64 " %s%s%s\n", before, count, noun,
                count == 1 ? "" : "s", after);
    return count > 0;
}

static uint64_t news_in(uint64_t total, uint64_t *said)
{
    const uint64_t before = MOVE(*said, total);

    return total > before ? total - before : 0;
}

static void say_dropped(struct listing *listing)
{
    const uint64_t until_ns = listing->feed.gaps.dropped_until_ns;
    const time_t seconds = (time_t)(until_ns / CLOCK_NS_PER_S);
    char when[FILTER_SECOND_SIZE];
    struct tm parts;

    if (until_ns == 0 || listing->filter->since_ns > until_ns ||
        MOVE(listing->said.dropped_until_ns, until_ns) != 0)
        return;
    strftime(when, sizeof(when), EVENT_TIME_FORMAT, gmtime_r(&seconds, &parts));
    fprintf(stderr, PRINT_PREFIX "the log starts at %sZ; older records were dropped\n", when);
}

static void say_gaps(void *context)
{
    struct listing *listing = context;
    const struct gaps *gaps = &listing->feed.gaps;

    fflush(stdout);
    say_dropped(listing);
    say("Picket lost", MOVE(listing->hidden_loss_count, 0), "event",
        " that may have matched; see `picket events --kind loss`");
    listing->has_faults |=
        say("passed over", news_in(gaps->damaged_count, &listing->said.damaged_count),
            "damaged line", " in the log");
    listing->has_faults |= say("passed over", MOVE(listing->unjudged_count, 0), "line",
                               " that this version cannot filter");
    say("missed", news_in(gaps->missed_count, &listing->said.missed_count), "line",
        " that had been removed from the log");
}

static struct sentence_style style_of_stdout(void)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    const bool is_terminal = isatty(STDOUT_FILENO);

    return (struct sentence_style){
        .is_aligned = is_terminal,
        .is_coloured = is_terminal && !(no_colour && no_colour[0]) && terminal &&
                       strcmp(terminal, "dumb") != 0,
    };
}

int command_events(struct arena *arena, const struct options *options)
{
    struct listing listing = { .is_json = options->json, .style = style_of_stdout() };
    struct error err;

    if (selection_parse(arena, options, &listing.filter, &err) < 0)
        return print_failure(STATUS_USAGE, err.text);
    listing.feed = (struct feed){ .visit = take_line,
                                  .on_caught_up = say_gaps,
                                  .context = &listing,
                                  .follows = options->follow,
                                  .follow_until_ns = listing.filter->before_ns,
                                  .shows_progress = !listing.style.is_aligned };
    /* A closed pipe ends us without a word, even if our parent ignores the signal. */
    signal(SIGPIPE, SIG_DFL);

    const int result = feed_read(&listing.feed, &err);

    say_gaps(&listing);
    if (result < 0)
        return print_failure(STATUS_NO, err.text);
    if (!listing.has_printed && listing.style.is_aligned)
        print_failure(0, filter_is_empty(listing.filter) ? "no events yet" : "no events match");
    return listing.has_faults ? STATUS_NO : 0;
}
