/* policy/load/schema.h: read a document by const tables of keys. Messages start with a position. */
#pragma once
#include "policy/load/document.h"

/* A value, as a key's function gets it. */
struct schema_field {
    struct arena *arena;
    void *context;    /* as given to schema_read() */
    const char *name; /* "section.key" */
    size_t slot;      /* the key's */
    const struct document_node *value;
};

typedef int schema_reader(const struct schema_field *field, struct error *err);

/* A table ends with a row that has no name. A row with neither `read` nor `section` is a key that
 * this version does not support. */
struct schema_key {
    const char *name;
    schema_reader *read;
    size_t slot; /* tells apart the keys that share a function */
    const struct schema_key *section;
    const char *mistaken; /* words, parted by spaces, that people write in its place */
};

/* Calls the function of each key that is present. Empty sections are skipped, and so are the
 * top-level keys "$schema" and "x-...". */
int schema_read(struct arena *arena, const struct document_node *root,
                const struct schema_key *keys, void *context, struct error *err);

/* The same for a map that is an entry of a list. */
int schema_read_entry(const struct schema_field *entry, const struct schema_key *keys,
                      struct error *err);

/* Calls `read` for each entry. One value is a list of one, a null is a list of none, and an alias
 * of a list stands for its entries. */
int schema_each(const struct schema_field *field, schema_reader *read, struct error *err);

/* Fails unless the value is one piece of text. */
int schema_expect_text(const struct schema_field *field, struct error *err);

/* The same, and the text is neither empty nor several entries run together. */
int schema_expect_entry(const struct schema_field *field, struct error *err);

/* The value's index in `choices`. */
int schema_choose(const struct schema_field *field, const struct policy_words *choices, size_t *out,
                  struct error *err);

int schema_boolean(const struct schema_field *field, bool *out, struct error *err);
