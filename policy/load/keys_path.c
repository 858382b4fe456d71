/* policy/load/keys_path.c: the filesystem and exec sections of a policy file. */
#include <string.h>

#include "base/arena.h"
#include "policy/load/keys.h"
#include "policy/load/load.h"
#include "policy/load/path_entry.h"
#include "policy/load/suggest.h"
#include "policy/origin.h"

#define LIST(member) offsetof(struct policy, member)

static int add_path(const struct schema_field *entry, enum path_entry_form form,
                    struct policy_paths *list, struct error *err)
{
    struct policy_path path = { 0 };

    if (schema_expect_entry(entry, err) < 0 || load_count_rule(entry, err) < 0)
        return error_result(err);
    if (path_entry_parse(&load_of(entry)->expander, entry->value->text, form, &path, err) < 0)
        return origin_blame(&entry->value->origin, err);
    path.origin = entry->value->origin;
    ARENA_APPEND(entry->arena, list->items, list->count, path);
    return 0;
}

static int read_glob(const struct schema_field *entry, struct error *err)
{
    return add_path(entry, PATH_ENTRY_GLOB, load_list(entry), err);
}

static int read_literal(const struct schema_field *entry, struct error *err)
{
    return add_path(entry, PATH_ENTRY_LITERAL, load_list(entry), err);
}

static int read_program(const struct schema_field *entry, struct error *err)
{
    return add_path(entry, PATH_ENTRY_PROGRAM, load_list(entry), err);
}

/* It narrows the blocked entry that was added last. */
static int read_exception(const struct schema_field *entry, struct error *err)
{
    struct policy_paths *blocked = load_list(entry);

    return add_path(entry, PATH_ENTRY_GLOB, &blocked->items[blocked->count - 1].except, err);
}

/* Finds the values of {path: ..., except: ...}, which may come in either order. */
static int split_blocked(const struct schema_field *entry, struct schema_field *path,
                         struct schema_field *except, struct error *err)
{
    const char *names[] = { "path", "except" };
    struct schema_field *fields[] = { path, except };

    for (size_t i = 0; i < entry->value->count; i++) {
        const struct document_entry *pair = &entry->value->entries[i];
        const size_t which = strcmp(pair->key->text, names[0]) != 0;

        if (strcmp(pair->key->text, names[which]) != 0)
            return origin_fail(
                &pair->key->origin, err,
                "unknown key '%.80s' in an entry of %s (put a path with a colon or braces in "
                "quotes); %s",
                pair->key->text, entry->name,
                suggest_fix(entry->arena, pair->key->text, &(struct policy_words){ names, 2 }));
        *fields[which] = *entry;
        fields[which]->name = arena_printf(entry->arena, "%s.%s", entry->name, names[which]);
        fields[which]->value = pair->value;
    }
    return 0;
}

static int read_blocked_entry(const struct schema_field *entry, struct error *err)
{
    struct schema_field path = { 0 }, except = { 0 };

    if (entry->value->kind != DOCUMENT_MAP)
        return read_glob(entry, err);
    if (split_blocked(entry, &path, &except, err) < 0)
        return error_result(err);
    if (!path.value)
        return origin_fail(&entry->value->origin, err,
                           "this entry of %s has no path; write {path: \"**/.env.*\", except: "
                           "[\"**/.env.example\"]}",
                           entry->name);
    if (read_glob(&path, err) < 0)
        return error_result(err);
    return except.value ? schema_each(&except, read_exception, err) : 0;
}

static int read_files(const struct schema_field *field, schema_reader *read, struct error *err)
{
    const struct document_node *value = field->value;

    /* Otherwise it would be a rule for a file called "true" in the workspace. */
    if (value->is_plain &&
        (strcasecmp(value->text, "true") == 0 || strcasecmp(value->text, "false") == 0))
        return origin_fail(&value->origin, err,
                           "%s takes a list of paths, not true or false; write [$WORKSPACE], or [] "
                           "for none",
                           field->name);
    load_note_if_empty(field);
    load_of(field)->has_filesystem |= !policy_origin_is_preset(&value->origin);
    return schema_each(field, read, err);
}

static int read_grants(const struct schema_field *field, struct error *err)
{
    return read_files(field, read_glob, err);
}

static int read_private(const struct schema_field *field, struct error *err)
{
    return read_files(field, read_literal, err);
}

static int read_blocked(const struct schema_field *field, struct error *err)
{
    return read_files(field, read_blocked_entry, err);
}

static int read_programs(const struct schema_field *field, struct error *err)
{
    return schema_each(field, read_program, err);
}

static int read_allowed_programs(const struct schema_field *field, struct error *err)
{
    if (field->value->kind == DOCUMENT_NULL && strcmp(field->value->text, "~") != 0)
        return origin_fail(&field->value->origin, err,
                           "exec.allow has no value; write 'allow: []' to run only the command "
                           "given, or remove the key to let every readable program run");
    load_note_if_empty(field);
    /* A preset only says what its tool needs, should the user keep a list. */
    load_of(field)->policy.has_exec_allow |= !policy_origin_is_preset(&field->value->origin);
    return read_programs(field, err);
}

static int read_libraries(const struct schema_field *field, struct error *err)
{
    return schema_each(field, read_glob, err);
}

const struct schema_key keys_of_filesystem[] = {
    { "read_only", read_grants, LIST(read_only), .mistaken = "read ro allow allow_read readable" },
    { "read_write", read_grants, LIST(read_write), .mistaken = "write rw allow_write writable" },
    { "private", read_private, LIST(private), .mistaken = "tmp tmpfs" },
    { "blocked", read_blocked, LIST(blocked), .mistaken = "deny denied hidden exclude" },
    { 0 },
};

const struct schema_key keys_of_exec[] = {
    { "allow", read_allowed_programs, LIST(exec_allow), .mistaken = "allowlist" },
    { "deny", read_programs, LIST(exec_deny), .mistaken = "denied block blocked" },
    { "libraries", read_libraries, LIST(exec_libraries), .mistaken = "libs library" },
    { 0 },
};
