/* audit/sentence.c: an event as one line for people to read. */
#include "audit/sentence.h"

#include <inttypes.h>
#include <string.h>

#include "audit/event_fields.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/scope.h"
#include "base/text.h"

#define PLAIN "\033[0m"
#define FAINT "\033[2m"
#define RED "\033[1;31m"
#define GREEN "\033[32m"
#define YELLOW "\033[1;33m"
#define MAGENTA "\033[1;35m"
#define CYAN "\033[36m"

enum { ID_WIDTH = 12, MAX_SANDBOX_WIDTH = 32, VERDICT_WIDTH = 10, OP_WIDTH = 7 };

static const struct {
    const char *words, *colour;
} verdicts[] = {
    [EVENT_NO_VERDICT] = { NULL, CYAN },
    [EVENT_DENIED] = { "denied", RED },
    [EVENT_WOULD_DENY] = { "would deny", YELLOW },
    [EVENT_ALLOWED] = { "allowed", GREEN },
};

struct pen {
    FILE *out;
    struct sentence_style *style;
    const char *joint; /* what goes before the next circumstance */
};

static void paint(const struct pen *pen, const char *colour)
{
    if (pen->style->is_coloured)
        fputs(colour, pen->out);
}

static bool is_printable_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return *text == '\0';
}

/* All text from the log goes out through here. */
static void put_padded(const struct pen *pen, const char *before, const char *text, int width)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *safe = is_printable_ascii(text) ? text : text_for_terminal(&arena, text);

    fputs(before, pen->out);
    fputs(safe, pen->out);
    for (int used = (int)strlen(safe); used < width; used++)
        putc(' ', pen->out);
}

static void put(const struct pen *pen, const char *before, const char *text)
{
    if (text)
        put_padded(pen, before, text, 0);
}

/* An argument is quoted where its end would not show. */
static void put_words(const struct pen *pen, const struct event_words *words)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        const char *quote = word[0] && !strpbrk(word, " ;") ? "" : strchr(word, '\'') ? "\"" : "'";

        put(pen, " ", quote);
        put(pen, "", word);
        fputs(quote, pen->out);
    }
}

static void put_origin(const struct pen *pen, const struct audit_event *event)
{
    struct sentence_style *style = pen->style;
    const time_t seconds = (time_t)(event->time_ns / CLOCK_NS_PER_S);
    const char *sandbox = event->sandbox_name ?: event->sandbox ?: "-";
    const int width = (int)strnlen(sandbox, MAX_SANDBOX_WIDTH);
    char when[sizeof("1970-01-01T00:00:00Z")] = "";
    struct tm parts;

    if (style->is_aligned)
        strftime(when, sizeof(when), "%F %T", localtime_r(&seconds, &parts));
    else
        strftime(when, sizeof(when), EVENT_TIME_FORMAT "Z", gmtime_r(&seconds, &parts));
    if (style->is_aligned && width > style->sandbox_width)
        style->sandbox_width = width;
    paint(pen, FAINT);
    fputs(when, pen->out);
    paint(pen, PLAIN);
    put_padded(pen, " ", sandbox,
               style->sandbox_width > ID_WIDTH ? style->sandbox_width : ID_WIDTH);
}

static void put_action(const struct pen *pen, const struct audit_event *event)
{
    const bool is_aligned = pen->style->is_aligned;
    const char *verdict = verdicts[event->verdict].words;

    if (event->kind == EVENT_LOSS) {
        paint(pen, MAGENTA);
        put_padded(pen, " ", "lost", is_aligned ? VERDICT_WIDTH : 0);
        fprintf(pen->out, " %" PRIu64, event->count);
        put(pen, " ", verdict);
        paint(pen, PLAIN);
        return;
    }
    paint(pen, verdicts[event->verdict].colour);
    if (verdict || is_aligned)
        put_padded(pen, " ", verdict ?: "", is_aligned ? VERDICT_WIDTH : 0);
    if (verdict)
        paint(pen, PLAIN);
    put_padded(pen, " ", event->op ?: event_kind_name(event->kind), is_aligned ? OP_WIDTH : 0);
    if (!verdict)
        paint(pen, PLAIN);
    put(pen, " ", event->target);
    put(pen, " -> ", event->to);
    if (event->target && event->argv.count > 0)
        fputs(" as", pen->out);
    put_words(pen, &event->argv);
    if (event->count > 1)
        fprintf(pen->out, " (%" PRIu64 " times)", event->count);
}

static void put_fact(struct pen *pen, const char *label, const char *text)
{
    if (!text)
        return;
    fputs(MOVE(pen->joint, "; "), pen->out);
    put(pen, label, text);
}

/* Its reason is a noun such as `version`, which would not read as one by itself. */
static bool is_refusal(const struct audit_event *event)
{
    return event->op && strstr(event->op, "-refused");
}

static void put_circumstances(struct pen *pen, const struct audit_event *event)
{
    put_fact(pen, "name ", event->name);
    put_fact(pen, "container ", event->container.name ?: event->container.id);
    if (event->pod) {
        put_fact(pen, "pod ", event->pod_namespace ?: event->pod);
        put(pen, "/", event->pod_namespace ? event->pod : NULL);
    }
    put_fact(pen, "by ", event->exe);
    if (event->pid)
        fprintf(pen->out, "%spid %" PRIu32, MOVE(pen->joint, "; "), event->pid);
    put_fact(pen, event_is_denial(event) ? "because of the host policy " : "host policy ",
             event->host_policy);
    put_fact(pen, "rule ", event->rule);
    put_fact(pen, is_refusal(event) ? "reason " : "", event->reason);
    if (event->bundle_version)
        fprintf(pen->out, "%sbundle version %" PRIu64, MOVE(pen->joint, "; "),
                event->bundle_version);
    if (event->has_status)
        fprintf(pen->out, "%sstatus %" PRIu32, MOVE(pen->joint, "; "), event->status);
    put_fact(pen, "", event->detail);
    put_fact(pen, "mode ", event->mode);
    put_fact(pen, "weaker:", event->weaker.count > 0 ? "" : NULL);
    put_words(pen, &event->weaker);
}

void sentence_print(FILE *out, struct sentence_style *style, const struct audit_event *event)
{
    struct pen pen = { out, style, style->is_aligned ? "  " : "; " };

    put_origin(&pen, event);
    put_action(&pen, event);
    paint(&pen, FAINT);
    put_circumstances(&pen, event);
    paint(&pen, PLAIN);
    putc('\n', out);
}
