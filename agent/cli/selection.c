/* agent/cli/selection.c: turn a command's filter options into a filter. */
#include "agent/cli/selection.h"

#include <errno.h>
#include <string.h>

#include "agent/cli/moment.h"
#include "agent/cli/options.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"

static int split(struct arena *arena, const char *option, const struct policy_words *given,
                 struct event_words *out, struct error *err)
{
    const char **items = NULL;
    size_t count = 0;

    for (size_t i = 0; i < given->count; i++) {
        char *rest = arena_strdup(arena, given->items[i]);

        for (const char *word; (word = strsep(&rest, ","));) {
            if (word[0] == '\0')
                return error_set(err, EINVAL, "%s: '%.80s' has a comma too many", option,
                                 given->items[i]);
            ARENA_APPEND(arena, items, count, word);
        }
    }
    *out = (struct event_words){ items, count };
    return 0;
}

static int add_choices(struct arena *arena, const char *option, const struct policy_words *given,
                       int (*add)(struct filter *, const char *, struct error *),
                       struct filter *filter, struct error *err)
{
    struct event_words words = { 0 };

    if (split(arena, option, given, &words, err) < 0)
        return error_result(err);
    for (size_t i = 0; i < words.count; i++)
        if (add(filter, words.items[i], err) < 0)
            return error_within(err, "%s", option);
    return 0;
}

/* An event's line spells a pod as NAMESPACE/NAME, and that would match nothing. */
static int check_pods(const struct event_words *pods, struct error *err)
{
    for (size_t i = 0; i < pods->count; i++)
        if (strchr(pods->items[i], '/'))
            return error_set(err, EINVAL,
                             "--pod: '%.80s' has a slash; write --namespace NAMESPACE --pod NAME",
                             pods->items[i]);
    return 0;
}

static int add_span(const struct options *options, struct filter *filter, struct error *err)
{
    const uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    struct moment since = { 0 }, until = { 0 };

    if (options->since && moment_parse(options->since, now_ns, &since, err) < 0)
        return error_within(err, "--since");
    if (options->until && moment_parse(options->until, now_ns, &until, err) < 0)
        return error_within(err, "--until");
    if (options->since && options->until && since.start_ns >= until.end_ns)
        return error_set(err, EINVAL, "--since %s is later than --until %s", options->since,
                         options->until);
    filter_set_span(filter, since.start_ns, until.end_ns);
    return 0;
}

int selection_parse(struct arena *arena, const struct options *options, struct filter **out,
                    struct error *err)
{
    struct filter *filter = ARENA_NEW(arena, struct filter);

    if (add_span(options, filter, err) < 0 ||
        split(arena, "--sandbox", &options->sandboxes, &filter->sandboxes, err) < 0 ||
        split(arena, "--container", &options->containers, &filter->containers, err) < 0 ||
        split(arena, "--pod", &options->pods, &filter->pods, err) < 0 ||
        split(arena, "--namespace", &options->namespaces, &filter->namespaces, err) < 0 ||
        check_pods(&filter->pods, err) < 0 ||
        add_choices(arena, "--kind", &options->kinds, filter_add_kind, filter, err) < 0 ||
        add_choices(arena, "--verdict", &options->verdicts, filter_add_verdict, filter, err) < 0)
        return error_result(err);
    *out = filter;
    return 0;
}

static const char *append(struct arena *arena, const char *text, const char *option,
                          const char *value)
{
    const char *quote = value && strchr(value, ' ') ? "'" : "";

    return value ? arena_printf(arena, "%s%s%s %s%s%s", text, text[0] ? " " : "", option, quote,
                                value, quote)
                 : text;
}

static const char *append_all(struct arena *arena, const char *text, const char *option,
                              const struct policy_words *values)
{
    for (size_t i = 0; i < values->count; i++)
        text = append(arena, text, option, values->items[i]);
    return text;
}

const char *selection_describe(struct arena *arena, const struct options *options)
{
    const char *text = append(arena, "", "--since", options->since);

    text = append(arena, text, "--until", options->until);
    text = append_all(arena, text, "--sandbox", &options->sandboxes);
    text = append_all(arena, text, "--container", &options->containers);
    text = append_all(arena, text, "--pod", &options->pods);
    text = append_all(arena, text, "--namespace", &options->namespaces);
    text = append_all(arena, text, "--kind", &options->kinds);
    return append_all(arena, text, "--verdict", &options->verdicts);
}
