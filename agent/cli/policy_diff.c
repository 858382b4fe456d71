/* agent/cli/policy_diff.c: `picket policy diff`. */
#include <string.h>

#include "agent/cli/answer.h"
#include "agent/cli/commands.h"
#include "agent/cli/options.h"
#include "agent/cli/print.h"
#include "agent/cli/study.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/diff.h"

static const struct section {
    const char *heading, *verb, *key;
    bool opens, is_uncertain;
} sections[] = {
    { "Opens", "opens", "opens", true, false },
    { "May open", "may open", "may_open", true, true },
    { "Closes", "closes", "closes", false, false },
    { "May close", "may close", "may_close", false, true },
};

static const char *const area_names[DIFF_AREAS] = {
    [DIFF_SETTINGS] = "settings",       [DIFF_FILES] = "files",       [DIFF_NETWORK] = "network",
    [DIFF_ENVIRONMENT] = "environment", [DIFF_REQUESTS] = "requests", [DIFF_AUDIT] = "audit",
};

/* What one policy says of a change. */
struct stance {
    const struct compile_label *label;
    bool is_looser;
};

static const char *describe(struct arena *arena, struct stance stance)
{
    const struct compile_label *label = stance.label;

    if (!label->rule && !label->reason)
        return label->written;
    if (!label->rule)
        return arena_printf(arena, "%s: %s", label->reason, label->written);
    if (label->reason)
        return strcmp(label->reason, "exec.allow") == 0 && !label->written
                   ? "not in exec.allow"
                   : explain_describe(arena, label);
    return stance.is_looser && label->origin.from_base ? "the base" : "no rule grants it";
}

static void print_change(const struct diff_change *change, struct stance old, struct stance new)
{
    SCOPED(arena_release) struct arena scratch = { 0 };

    print_line(stdout, "  %s%s%s%s", change->what, change->example ? " " : "",
               change->example ?: "",
               change->remark ? arena_printf(&scratch, " (%s)", change->remark) : "");
    print_line(stdout, "    old: %s", describe(&scratch, old));
    print_line(stdout, "    new: %s", describe(&scratch, new));
}

static void add_change(cJSON *item, const struct diff_change *change, struct stance old,
                       struct stance new)
{
    answer_add_text(item, "area", area_names[change->area]);
    answer_add_text(item, "what", change->what);
    answer_add_text(item, "example", change->example);
    answer_add_text(item, "remark", change->remark);
    answer_add_label(cJSON_AddObjectToObject(item, "old"), old.label);
    answer_add_label(cJSON_AddObjectToObject(item, "new"), new.label);
}

/* Prints a section, or adds it to `object` if there is one. Returns its length. */
static size_t report_section(const struct diff *diff, const struct section *section, cJSON *object)
{
    const struct diff_changes *changes = section->opens ? &diff->opened : &diff->closed;
    cJSON *items = object ? cJSON_AddArrayToObject(object, section->key) : NULL;
    size_t count = 0;

    for (size_t i = 0; i < changes->count; i++) {
        const struct diff_change *change = &changes->items[i];
        const struct stance stances[] = { { &change->stricter, false }, { &change->looser, true } };

        if (change->is_uncertain != section->is_uncertain)
            continue;
        if (count++ == 0 && !object)
            printf("%s:\n", section->heading);
        if (object)
            add_change(answer_add_item(items), change, stances[!section->opens],
                       stances[section->opens]);
        else
            print_change(change, stances[!section->opens], stances[section->opens]);
    }
    return count;
}

static void report(struct arena *arena, const struct options *options, const struct diff *diff)
{
    SCOPED(json_release)
    cJSON *object = options->json ? memory_or_abort(cJSON_CreateObject()) : NULL;
    const char *summary = "";

    for (const struct section *section = sections; section < sections + COUNT_OF(sections);
         section++) {
        const size_t count = report_section(diff, section, object);

        if (count > 0 || !section->is_uncertain)
            summary =
                arena_printf(arena, "%s%s %s %s", summary, summary[0] ? "," : "", section->verb,
                             count ? arena_printf(arena, "%zu", count) : "nothing");
    }
    if (object)
        answer_print(object);
    else
        print_line(stdout, "%s:%s", options->operands.items[1], summary);
}

static struct diff_side side_of(const struct study *study)
{
    return (struct diff_side){ &study->policy, &study->site, &study->compiled };
}

int command_policy_diff(struct arena *arena, const struct options *options)
{
    SCOPED(study_close) struct study old = STUDY_CLOSED;
    SCOPED(study_close) struct study new = STUDY_CLOSED;
    struct error err;
    struct diff diff;

    if (study_open(arena, options, &old, &err) < 0 || study_open(arena, options, &new, &err) < 0)
        return print_failure(STATUS_USAGE, err.text);
    if (study_compile_pair(arena, options, options->operands.items,
                           (struct study *[]){ &old, &new }, &err) < 0)
        return print_policy_failure(STATUS_USAGE, err.text);

    const struct diff_side old_side = side_of(&old), new_side = side_of(&new);

    if (policy_diff(arena, &old_side, &new_side, &diff, &err) < 0)
        return print_failure(STATUS_USAGE, err.text);
    study_print_caveats(&new);
    report(arena, options, &diff);
    return diff.opened.count > 0 ? STATUS_NO : 0;
}
