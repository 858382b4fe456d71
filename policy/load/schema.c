/* policy/load/schema.c: match a document's keys with tables, and place the ones that do not
 * match. */
#include "policy/load/schema.h"

#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "policy/load/spelling.h"
#include "policy/load/suggest.h"
#include "policy/origin.h"

/* The outermost map in which a misplaced key's home is looked for. */
struct outer {
    const struct schema_key *keys;
    const char *advice; /* for a key of its own that was indented too far */
};

static const struct schema_key *find_key(const struct schema_key *keys, const char *name)
{
    for (; keys->name; keys++)
        if (strcmp(keys->name, name) == 0)
            return keys;
    return NULL;
}

static const char *find_mistaken(struct arena *arena, const struct schema_key *keys,
                                 const char *word)
{
    const char *padded = arena_printf(arena, " %s ", word);

    for (; keys->name; keys++)
        if (keys->mistaken && strcasestr(arena_printf(arena, " %s ", keys->mistaken), padded))
            return keys->name;
    return NULL;
}

static struct policy_words supported_names(struct arena *arena, const struct schema_key *keys)
{
    struct policy_words names = { 0 };

    for (; keys->name; keys++)
        if (keys->read || keys->section)
            ARENA_APPEND(arena, names.items, names.count, keys->name);
    return names;
}

/* How to move a key that is right for another section; NULL if it is right for none. */
static const char *find_home(struct arena *arena, const struct outer *outer, const char *word)
{
    const struct schema_key *top = outer->keys;
    struct policy_words homes = { 0 };

    if (find_key(top, word))
        return outer->advice;
    for (; top->name; top++) {
        if (!top->section)
            continue;
        if (text_starts_with(word, arena_printf(arena, "%s.", top->name)))
            return arena_printf(arena, "write '%s:' and indent '%.80s:' beneath it", top->name,
                                word + strlen(top->name) + 1);
        if (find_key(top->section, word))
            ARENA_APPEND(arena, homes.items, homes.count, top->name);
    }
    if (homes.count == 0)
        return NULL;
    return arena_printf(arena, "it belongs under %s, indented", suggest_list(arena, &homes));
}

static int refuse_key(const struct schema_field *section, const struct outer *top,
                      const struct schema_key *keys, const struct document_node *key,
                      struct error *err)
{
    struct arena *arena = section->arena;
    const struct policy_words names = supported_names(arena, keys);
    const char *meant = find_mistaken(arena, keys, key->text);
    const char *fix =
        meant ? arena_printf(arena, "did you mean '%s'?", meant) : find_home(arena, top, key->text);

    if (spelling_check(key->text, err) < 0)
        return origin_blame(&key->origin, err);
    if (!fix && strchr(key->text, ':'))
        fix = "put a space after the colon";
    return origin_fail(&key->origin, err, "unknown key '%.80s'%s%s; %s", key->text,
                       section->name ? " in " : "", section->name ? section->name : "",
                       fix ? fix : suggest_fix(arena, key->text, &names));
}

static int expect_section(const struct schema_field *section, const struct schema_key *keys,
                          struct error *err)
{
    const struct document_node *node = section->value;

    if (node->kind == DOCUMENT_MAP || (node->kind != DOCUMENT_TEXT && node->count == 0))
        return 0;

    const struct policy_words names = supported_names(section->arena, keys);
    return origin_fail(&node->origin, err,
                       "%s must be a map of keys, not %s; write 'key: value' lines with no dash, "
                       "where the key is %s",
                       section->name ? section->name : "the file",
                       node->kind == DOCUMENT_LIST ? "a list" : "text",
                       suggest_list(section->arena, &names));
}

/* A JSON file names its schema for editors in a key, since it has no comments. */
static bool is_for_others(const char *key)
{
    return text_starts_with(key, "x-") || strcmp(key, "$schema") == 0;
}

static int read_section(const struct schema_field *section, const struct outer *top,
                        const struct schema_key *keys, struct error *err)
{
    if (expect_section(section, keys, err) < 0)
        return error_result(err);
    for (size_t i = 0; i < section->value->count; i++) {
        const struct document_entry *entry = &section->value->entries[i];
        const struct schema_key *key = find_key(keys, entry->key->text);
        struct schema_field field = *section;

        if (!section->name && is_for_others(entry->key->text))
            continue;
        if (!key)
            return refuse_key(section, top, keys, entry->key, err);
        field.name = section->name ? arena_printf(field.arena, "%s.%s", section->name, key->name)
                                   : key->name;
        field.slot = key->slot;
        field.value = entry->value;
        if (!key->read && !key->section)
            return origin_fail(&entry->key->origin, err,
                               "this version of Picket does not support '%s'; remove it",
                               field.name);
        if ((key->read ? key->read(&field, err) : read_section(&field, top, key->section, err)) < 0)
            return error_result(err);
    }
    return 0;
}

int schema_read(struct arena *arena, const struct document_node *root,
                const struct schema_key *keys, void *context, struct error *err)
{
    const struct schema_field file = { .arena = arena, .context = context, .value = root };
    const struct outer top = { keys, "it belongs at the top level, so remove its indentation" };

    return read_section(&file, &top, keys, err);
}

int schema_read_entry(const struct schema_field *entry, const struct schema_key *keys,
                      struct error *err)
{
    const struct outer top = { keys, "it belongs to the entry itself, so indent it less" };

    return read_section(entry, &top, keys, err);
}
