/* policy/screen/rules.c: put loaded rules in the order in which they are tried. */
#include "policy/screen/rules.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

const char *const screen_action_names[] = {
    [SCREEN_ALLOW] = "allow",
    [SCREEN_AUDIT] = "audit",
    [SCREEN_DENY] = "deny",
    [SCREEN_BLOCK] = "block",
};

const char *const screen_operator_names[] = {
    [SCREEN_EQ] = "eq",           [SCREEN_NE] = "ne",         [SCREEN_GT] = "gt",
    [SCREEN_LT] = "lt",           [SCREEN_GTE] = "gte",       [SCREEN_LTE] = "lte",
    [SCREEN_IN] = "in",           [SCREEN_NOT_IN] = "not_in", [SCREEN_CONTAINS] = "contains",
    [SCREEN_MATCHES] = "matches",
};

static int compare_rules(const void *left_item, const void *right_item)
{
    const struct screen_rule *left = left_item, *right = right_item;

    if (value_equals(left->priority, right->priority))
        return (left->position > right->position) - (left->position < right->position);
    return value_compare(left->priority, right->priority, VALUE_ABOVE) == VALUE_YES ? -1 : 1;
}

/* By path, since the order of `extends` never matters. */
static int compare_files(const void *left, const void *right)
{
    return strcmp((*(struct screen_file *const *)left)->path,
                  (*(struct screen_file *const *)right)->path);
}

static struct policy_note note_on(const struct screen *screen, const struct screen_file *file)
{
    struct policy_note note = { file->origin, .is_warning = true };

    if (!file->has_fallback)
        note.text = "defaults.action is left out, so what no rule matches is allowed; version 5 of "
                    "the toolkit would deny it. Write defaults: {action: allow}, or deny";
    else if (file->fallback >= SCREEN_DENY && file->rule_count == 0)
        note.text =
            "this refuses every command, since only a rule in this same file could allow one";
    else if (file->fallback >= SCREEN_DENY && screen->file_count > 1)
        note = (struct policy_note){ file->origin, .text = "what no rule in this file allows is "
                                                           "refused, whatever other files allow" };
    return note;
}

void screen_settle(struct arena *arena, struct policy *policy)
{
    const struct screen *screen = policy->screen;

    if (!screen)
        return;
    qsort(screen->files, screen->file_count, sizeof(struct screen_file *), compare_files);
    for (size_t i = 0; i < screen->file_count; i++) {
        struct screen_file *file = screen->files[i];
        const struct policy_note note = note_on(screen, file);

        if (file->rule_count > 0)
            qsort(file->rules, file->rule_count, sizeof(*file->rules), compare_rules);
        if (note.text)
            ARENA_APPEND(arena, policy->notes, policy->note_count, note);
    }
}
