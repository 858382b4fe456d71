/* policy/compile/notes.c: point out the rules that do less, or more, than they seem to. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/arena.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/compile/draft.h"

static const char *refusal_text(struct arena *arena, const struct compile_label *refusal)
{
    if (refusal->written)
        return arena_printf(arena, "%s has it in %s", refusal->rule, refusal->reason);
    if (refusal->reason)
        return arena_printf(arena, "a built-in rule protects it (%s)", refusal->reason);
    return "the base grants the same path and a tie is read-only; name what is beneath it, or say "
           "base: false";
}

/* Whether any block device at the top of /dev is readable. */
static bool reads_disks(const struct draft *draft)
{
    const int fd = openat(draft->site->root_fd, "dev", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    SCOPED(scope_closedir) DIR *devices = fd < 0 ? NULL : fdopendir(fd);

    for (const struct dirent *entry; devices && (entry = readdir(devices));) {
        const struct table_verdict verdict =
            table_judge(&draft->out->table, path_join(draft->arena, "/dev", entry->d_name));

        if (entry->d_type == DT_BLK && table_allows(&verdict, TABLE_READ))
            return true;
    }
    return false;
}

static void note_grant(struct draft *draft, const struct draft_grant *grant)
{
    const struct compiled_policy *out = draft->out;
    const char *path = grant->path.found.path;
    const int problem = grant->path.found.problem;

    if (problem && policy_is_private(out, path))
        draft_note(draft, grant->label, true,
                   "%s does not exist and lies in a private directory, so the host will never see "
                   "it; create it first",
                   path);
    else if (problem == ENOENT)
        draft_note(draft, grant->label, false, "%s does not exist", path);
    else if (problem)
        draft_note(draft, grant->label, false, "%s cannot be looked up: %s", path,
                   strerror(problem));
    if (grant->path.rest[0])
        return;

    const struct table_verdict verdict = table_judge(&out->table, path);
    const struct compile_label *refusal = &out->labels[verdict.rule[TABLE_WRITE]];

    if (grant->kind == RULE_READ_WRITE && table_allows(&verdict, TABLE_READ) &&
        !table_allows(&verdict, TABLE_WRITE))
        draft_note(draft, grant->label, true, "stays read-only, because %s",
                   refusal_text(draft->arena, refusal));
    if (grant->kind <= RULE_READ_WRITE && path_is_within("/dev", path) && geteuid() == 0 &&
        reads_disks(draft))
        draft_note(draft, grant->label, true,
                   "takes in the disk devices, from which user 0 can read any file; grant less "
                   "than all of /dev, or use --user");
    if (grant->kind == RULE_EXEC_ALLOW && table_allows(&verdict, TABLE_WRITE))
        draft_note(draft, grant->label, false,
                   "%s is writable too, so the sandbox can run any program by putting it there",
                   path);
}

/* Several rules can share a label, and what any of them does counts for it. */
struct outcome {
    bool is_grant, grants, hides_base;
};

static void note_effects(struct draft *draft)
{
    const struct compiled_policy *out = draft->out;
    struct outcome *outcomes = arena_alloc(draft->arena, out->label_count * sizeof(*outcomes));

    for (size_t i = 0; i < draft->grant_count; i++)
        outcomes[draft->grants[i].label].is_grant |=
            !draft->grants[i].is_dropped && draft->grants[i].kind != RULE_NET_ALLOW;
    for (size_t i = 0; i < out->layer.count; i++) {
        const struct rule *rule = &out->layer.rules[i];

        outcomes[rule->label].grants |= out->effects[i].grants;
        /* "Anywhere" takes in the base by its nature, and the base's private directories are no
         * loss. */
        if (out->effects[i].hides_base && !text_starts_with(rule->pattern, "/**/") &&
            !policy_is_private(out, rule->pattern))
            outcomes[rule->label].hides_base = true;
    }
    for (uint32_t label = 1; label < out->label_count; label++) {
        /* Blocking is the only way to take back what a preset grants. */
        if (outcomes[label].is_grant && !outcomes[label].grants &&
            !policy_origin_is_preset(&out->labels[label].origin))
            draft_note(draft, label, true, "grants nothing, because all of it is blocked");
        if (outcomes[label].hides_base)
            draft_note(draft, label, false, "blocks part of the base, which programs may need");
    }
}

void notes_add(struct draft *draft)
{
    for (size_t i = 0; i < draft->grant_count; i++)
        if (!draft->grants[i].is_dropped)
            note_grant(draft, &draft->grants[i]);
    note_effects(draft);
}
