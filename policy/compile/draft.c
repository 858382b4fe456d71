/* policy/compile/draft.c: add labels, rules and notes to a policy that is being compiled. */
#include "policy/compile/draft.h"

#include <stdarg.h>
#include <string.h>

#include "base/arena.h"
#include "base/path.h"
#include "base/scope.h"
#include "policy/pattern.h"

static uint32_t add_label(struct draft *draft, struct compile_label label)
{
    label.layer = draft->layer;
    label.host = draft->layer ? draft->policy->name : NULL;
    ARENA_APPEND(draft->arena, draft->out->labels, draft->out->label_count, label);
    return (uint32_t)draft->out->label_count - 1;
}

uint32_t draft_label(struct draft *draft, const struct policy_origin *origin, const char *key,
                     const char *written)
{
    return add_label(draft, (struct compile_label){ policy_origin_text(draft->arena, origin), key,
                                                    written, *origin, 0, NULL });
}

uint32_t draft_builtin_label(struct draft *draft, const char *reason)
{
    return add_label(draft, (struct compile_label){ .rule = "default",
                                                    .reason = reason,
                                                    .origin = { "default", .from_base = true } });
}

struct rule *draft_add_rule(struct draft *draft, enum rule_kind kind, const char *pattern,
                            uint32_t label)
{
    struct rule_layer *layer = &draft->out->layer;
    const struct rule rule = { .kind = kind,
                               .pattern = pattern,
                               .label = label,
                               .from_base = draft->out->labels[label].origin.from_base };

    ARENA_APPEND(draft->arena, layer->rules, layer->count, rule);
    return &layer->rules[layer->count - 1];
}

void draft_add_literal(struct draft *draft, enum rule_kind kind, const char *path, uint32_t label)
{
    draft_add_beneath(draft, kind, path, "", label, 0);
}

void draft_add_beneath(struct draft *draft, enum rule_kind kind, const char *prefix,
                       const char *rest, uint32_t label, uint32_t entry)
{
    struct arena *arena = draft->arena;
    const char *pattern = path_join(arena, pattern_escape(arena, prefix), rest);

    /* Each process has its own, and each thread another. */
    if (path_is_within(prefix, RESOLVE_PROC_SELF)) {
        const char *own = pattern + strlen(RESOLVE_PROC_SELF);

        pattern = arena_printf(arena, "/proc/[0-9]*/task/[0-9]*%s", own);
        draft_add_rule(draft, kind, pattern, label)->entry = entry;
        pattern = arena_printf(arena, "/proc/[0-9]*%s", own);
    }
    draft_add_rule(draft, kind, pattern, label)->entry = entry;
}

void draft_add_restriction(struct draft *draft, enum rule_kind kind, const struct draft_path *path,
                           uint32_t label, uint32_t entry)
{
    draft_add_beneath(draft, kind, path->found.path, path->rest, label, entry);
    if (kind != RULE_EXCEPT)
        draft_lock_links(draft, &path->found, label);
}

void draft_lock_links(struct draft *draft, const struct resolution *found, uint32_t label)
{
    for (size_t i = 0; i < found->link_count; i++)
        if (grants_is_writable(draft->bound ?: draft, found->links[i].path))
            draft_add_literal(draft, RULE_LOCKED, found->links[i].path, label);
}

void draft_note(struct draft *draft, uint32_t label, bool is_warning, const char *fmt, ...)
{
    const struct compile_label *about = &draft->out->labels[label];
    char text[2 * FILENAME_MAX];
    va_list args;

    if (about->origin.from_base)
        return;
    va_start(args, fmt);
    vsnprintf(text, sizeof(text), fmt, args);
    va_end(args);

    const struct policy_note note = { about->origin,
                                      arena_printf(draft->arena, "%s: %s", about->written, text),
                                      is_warning };

    ARENA_APPEND(draft->arena, draft->out->notes, draft->out->note_count, note);
}

struct draft_paths draft_look_up(struct draft *draft, const char *pattern)
{
    const char **spellings = NULL;
    const unsigned count = pattern_expand(draft->arena, pattern, &spellings);
    struct draft_paths paths = { arena_alloc(draft->arena, count * sizeof(*paths.items)), count };

    for (unsigned i = 0; i < count; i++) {
        const char *prefix = NULL;

        pattern_split(draft->arena, spellings[i], &prefix, &paths.items[i].rest);
        paths.items[i].found = resolve_path(draft->arena, draft->site->root_fd, prefix, true);
    }
    return paths;
}
