/* audit/filter.c: choose events from the log. */
#include "audit/filter.h"

#include "audit/event_fields.h"
#include "audit/glance.h"
#include "audit/spread.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/text.h"

#define BIT(number) (UINT32_C(1) << (number))

static const struct event_field *field_named(const char *key)
{
    const struct event_field *field = event_fields;

    while (strcmp(field->key, key) != 0)
        field++;
    return field;
}

static int add_choice(const char *key, const char *name, uint32_t *bits, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct event_field *field = field_named(key);
    const char *choices = "";

    for (size_t i = 0; i < field->choice_count; i++) {
        const char *joint = i + 1 == field->choice_count ? " or " : ", ";

        if (!field->choices[i])
            continue;
        if (strcmp(field->choices[i], name) == 0) {
            *bits |= BIT(i);
            return 0;
        }
        choices = arena_printf(&arena, "%s%s%s", choices, *choices ? joint : "", field->choices[i]);
    }
    return error_set(err, EINVAL, "'%.80s' is not a %s; use %s", name, key, choices);
}

int filter_add_kind(struct filter *filter, const char *name, struct error *err)
{
    return add_choice("kind", name, &filter->kinds, err);
}

int filter_add_verdict(struct filter *filter, const char *name, struct error *err)
{
    return add_choice("verdict", name, &filter->verdicts, err);
}

static void spell_second(uint64_t time_ns, char out[FILTER_SECOND_SIZE])
{
    const time_t seconds = (time_t)(time_ns / CLOCK_NS_PER_S);
    struct tm parts;

    strftime(out, FILTER_SECOND_SIZE, EVENT_TIME_FORMAT, gmtime_r(&seconds, &parts));
}

void filter_set_span(struct filter *filter, uint64_t since_ns, uint64_t before_ns)
{
    filter->since_ns = since_ns;
    filter->before_ns = before_ns;
    spell_second(since_ns, filter->first_second);
    spell_second(before_ns ?: UINT64_MAX, filter->last_second);
}

bool filter_is_empty(const struct filter *filter)
{
    return !filter->sandboxes.count && !filter->containers.count && !filter->pods.count &&
           !filter->namespaces.count && !filter->kinds && !filter->verdicts && !filter->since_ns &&
           !filter->before_ns;
}

static bool mentions_any(const char *line, const struct event_words *words)
{
    for (size_t i = 0; i < words->count; i++)
        if (strstr(line, words->items[i]))
            return true;
    return words->count == 0;
}

static bool starts_with_chosen(const char *value, const char *key, uint32_t bits)
{
    const struct event_field *field = field_named(key);

    for (size_t i = 0; value && i < field->choice_count; i++)
        if ((bits & BIT(i)) && text_starts_with(value, field->choices[i]))
            return true;
    return false;
}

bool filter_may_concern(const struct filter *filter, const char *line)
{
    const char *kind = GLANCE_TEXT(line, "kind"), *time = GLANCE_TEXT(line, "time");

    if (!kind || !time || text_starts_with(kind, "loss") || text_starts_with(kind, "lifecycle"))
        return true;
    if ((filter->since_ns || filter->before_ns) &&
        (strncmp(time, filter->first_second, FILTER_SECOND_SIZE - 1) < 0 ||
         strncmp(time, filter->last_second, FILTER_SECOND_SIZE - 1) > 0))
        return false;
    return (!filter->kinds || starts_with_chosen(kind, "kind", filter->kinds)) &&
           (!filter->verdicts ||
            starts_with_chosen(GLANCE_TEXT(line, "verdict"), "verdict", filter->verdicts)) &&
           mentions_any(line, &filter->sandboxes) && mentions_any(line, &filter->containers) &&
           mentions_any(line, &filter->pods) && mentions_any(line, &filter->namespaces);
}

static bool is_named(const struct event_words *words, const char *id, const char *name)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];

        if ((name && strcmp(name, word) == 0) ||
            (id && strlen(word) >= FILTER_MIN_PREFIX && text_starts_with(id, word)))
            return true;
    }
    return words->count == 0;
}

static char *late_slot(struct filter *filter, const char *id)
{
    return filter->late[spread_text(SPREAD_START, id) % FILTER_LATE_SLOTS];
}

/* A name, or the start of an id, may also be that of a sandbox whose every event was lost. */
static bool is_sole_choice(const struct filter *filter, const struct audit_event *event)
{
    return filter->sandboxes.count == 1 && event->sandbox &&
           strcmp(filter->sandboxes.items[0], event->sandbox) == 0;
}

static bool is_start(const struct audit_event *event)
{
    return event->kind == EVENT_LIFECYCLE && event->op && strcmp(event->op, "start") == 0;
}

bool filter_clears_losses(const struct filter *filter, const struct audit_event *event)
{
    return is_start(event) && is_sole_choice(filter, event);
}

/* A loss is logged after the events that it counts, and does not say how long after. */
static bool may_have_lost(struct filter *filter, const struct audit_event *loss, bool is_late)
{
    const bool is_kernels = loss->reason && strcmp(loss->reason, "kernel-buffer") == 0;
    const uint32_t kernel_verdicts = BIT(EVENT_DENIED) | BIT(EVENT_WOULD_DENY);
    const uint32_t verdicts = loss->verdict ? BIT(loss->verdict)
                              : is_kernels  ? kernel_verdicts
                                            : UINT32_MAX;

    if (loss->time_ns < filter->since_ns || (filter->verdicts && !(filter->verdicts & verdicts)))
        return false;
    if (filter->has_owner && loss->has_owner && loss->owner != filter->owner)
        return false;
    if (is_kernels && filter->kinds && !(filter->kinds & ~(BIT(EVENT_LIFECYCLE) | BIT(EVENT_LOSS))))
        return false;
    if (!is_late)
        return true;
    /* What the log itself could not take came after the line before. */
    return loss->sandbox ? strcmp(late_slot(filter, loss->sandbox), loss->sandbox) != 0
                         : !filter->has_late;
}

enum filter_outcome filter_judge(struct filter *filter, const struct audit_event *event)
{
    const bool is_late = filter->before_ns && event->time_ns >= filter->before_ns;
    const bool is_ours =
        is_named(&filter->sandboxes, event->sandbox, event->sandbox_name) &&
        is_named(&filter->containers, event->container.id, event->container.name) &&
        is_named(&filter->pods, NULL, event->pod) &&
        is_named(&filter->namespaces, NULL, event->pod_namespace);

    if (event->has_owner && is_sole_choice(filter, event)) {
        filter->has_owner = true;
        filter->owner = event->owner;
    }
    if (is_ours && !is_late && event->time_ns >= filter->since_ns &&
        (!filter->kinds || (filter->kinds & BIT(event->kind))) &&
        (!filter->verdicts || (filter->verdicts & BIT(event->verdict))))
        return FILTER_MATCH;
    if (event->kind == EVENT_LOSS && (is_ours || !event->sandbox))
        return may_have_lost(filter, event, is_late) ? FILTER_LOSS : FILTER_OUT;
    if (event->kind != EVENT_LIFECYCLE)
        return FILTER_OUT;
    filter->has_late |= is_late;
    if (is_late && event->sandbox && is_start(event))
        snprintf(late_slot(filter, event->sandbox), FILTER_ID_SIZE, "%s", event->sandbox);
    return is_ours && !is_late && event->sandbox ? FILTER_CONTEXT : FILTER_OUT;
}
