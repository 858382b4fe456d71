/* bundle/gather.c: find the files that a bundle's policy is made of, for the loader to read. */
#include "bundle/gather.h"

#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "base/text.h"
#include "policy/load/load.h"
#include "policy/load/preset.h"
#include "policy/load/schema.h"
#include "policy/origin.h"

enum { MAX_SPELLINGS = 2 * SHELF_MAX_FILES };

/* A file whose `extends` is being followed. The manifest is the first. */
struct visit {
    struct gather *gather;
    const struct visit *extender;
    const char *spelt; /* its path with ".." left in, as the loader will ask for it */
    const char *name;
    unsigned depth;
};

static int follow(const struct schema_field *entry, struct error *err);

bool gather_is_file(const struct document_node *value)
{
    return value->kind == DOCUMENT_TEXT && value->text[0] &&
           !text_starts_with(value->text, PRESET_PREFIX);
}

/* The loader reports both, and needs no more files to do so. */
static bool is_cycle_or_too_deep(const struct visit *visit)
{
    for (const struct visit *above = visit->extender; above; above = above->extender)
        if (strcmp(above->name, visit->name) == 0)
            return true;
    return visit->depth > LOAD_MAX_DEPTH + 1;
}

static int follow_extends(struct visit *visit, const struct shelf_file *file, struct error *err)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const struct policy_origin start = { .file = arena_printf(&scratch, "%s%s",
                                                              visit->gather->label, file->name) };
    const struct document_node *root = NULL;

    if (document_parse(&scratch, &start, file->text, file->size, &root, err) < 0)
        return error_result(err);
    for (size_t i = 0; root->kind == DOCUMENT_MAP && i < root->count; i++) {
        const struct schema_field field = {
            .arena = &scratch, .context = visit, .name = "extends", .value = root->entries[i].value
        };

        if (strcmp(root->entries[i].key->text, field.name) == 0)
            return schema_each(&field, follow, err);
    }
    return 0;
}

static bool has_source(const struct gather *gather, const char *path)
{
    for (size_t i = 0; i < gather->count; i++)
        if (strcmp(gather->sources[i].path, path) == 0)
            return true;
    return false;
}

static int follow(const struct schema_field *entry, struct error *err)
{
    const struct visit *extender = entry->context;
    struct gather *gather = extender->gather;
    struct arena *scratch = entry->arena, *arena = gather->shelf->arena;
    const char *written = entry->value->text;
    const int kept = (int)(basename(extender->spelt) - extender->spelt);
    const char *joined = arena_printf(scratch, "%.*s%s", kept, extender->spelt, written);
    struct visit visit = { gather, extender, shelf_tidy(scratch, joined, false),
                           shelf_tidy(scratch, joined, true), extender->depth + 1 };
    const char *path = arena_printf(scratch, GATHER_DIRECTORY "/%s%s", gather->label, visit.spelt);
    struct shelf_file file;

    if (!gather_is_file(entry->value))
        return 0;
    if (!visit.name || strchr("/~", written[0]) || strchr(written, '$') || strstr(written, "://"))
        return origin_fail(&entry->value->origin, err,
                           "this file lies outside the bundle; put it in the bundle's directory, "
                           "and name it by a relative path with no variable");
    if (has_source(gather, path))
        return 0;
    if (gather->count == MAX_SPELLINGS)
        return origin_fail(&entry->value->origin, err,
                           "the bundle passes the limit of %d paths to its files; use '..' less",
                           MAX_SPELLINGS);
    if (shelf_get(gather->shelf, visit.name, &file, err) < 0)
        return origin_blame(&entry->value->origin, err);
    ARENA_APPEND(
        arena, gather->sources, gather->count,
        (struct policy_source){ file.name, arena_strdup(arena, path), file.text, file.size });
    return is_cycle_or_too_deep(&visit) ? 0 : follow_extends(&visit, &file, err);
}

int gather_policy(struct gather *gather, const struct document_node *written, struct error *err)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    struct visit manifest = { .gather = gather, .spelt = "", .name = "" };

    return follow(
        &(struct schema_field){ .arena = &scratch, .context = &manifest, .value = written }, err);
}
