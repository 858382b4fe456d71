/* policy/load/load.h: the state of one policy_load(), shared by the files that read keys. */
#pragma once
#include "base/arena.h"
#include "policy/load/expand.h"
#include "policy/load/schema.h"
#include "policy/load/setting.h"
#include "policy/load/source.h"

enum {
    LOAD_MAX_EXTENDS = 256, /* entries: each is compared with every file */
    LOAD_MAX_RULES = 10000, /* entries of every other list, and variables; presets' aside */
    LOAD_MAX_DEPTH = 16,    /* of extends */
    LOAD_MAX_FILES = 128,   /* presets included: each has a bit in a setting_files */
};

struct load {
    struct arena *arena;
    struct policy policy;
    struct source_set sources;
    struct expander expander, extends_expander;
    struct policy_view view;
    struct settings settings;
    size_t rule_count, extends_count;
    struct schema_field *empty_lists;
    size_t empty_list_count;
    bool has_filesystem, has_audit_allowed;
    const char *blank_file; /* the name of one that says nothing, or NULL */

    struct load_file *files[LOAD_MAX_FILES];
    setting_files extended[LOAD_MAX_FILES]; /* see setting_settle() */
    unsigned file_count;
};

/* The context of every schema_field. */
struct load_file {
    struct load *load;
    struct policy_source source;
    const struct load_file *extender; /* the first to name it; NULL at the top */
    struct screen_file *screen;       /* its `rules`, or NULL */
    unsigned index, depth;
    bool is_base, is_done;
};

/* Reads one entry of `extends`. */
int load_extend(const struct schema_field *entry, struct error *err);

/* Counts an entry against the limit. */
int load_count_rule(const struct schema_field *entry, struct error *err);

/* Notes a single value, to be settled once every file is read. Fills all but slot and value. */
void load_add_setting(const struct schema_field *field, struct setting setting);

static inline struct load *load_of(const struct schema_field *field)
{
    return ((struct load_file *)field->context)->load;
}

/* The list that a key's slot, an offset into struct policy, stands for. */
static inline void *load_list(const struct schema_field *field)
{
    return (char *)&load_of(field)->policy + field->slot;
}

static inline void load_note_if_empty(const struct schema_field *field)
{
    struct load *load = load_of(field);

    if (field->value->kind == DOCUMENT_LIST && field->value->count == 0)
        ARENA_APPEND(field->arena, load->empty_lists, load->empty_list_count, *field);
}

/* A note at the field's value. */
static inline void load_add_note(const struct schema_field *field, bool is_warning,
                                 const char *text)
{
    struct policy *policy = &load_of(field)->policy;

    ARENA_APPEND(field->arena, policy->notes, policy->note_count,
                 (struct policy_note){ field->value->origin, text, is_warning });
}
