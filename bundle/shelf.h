/* bundle/shelf.h: a bundle's files, in memory. Messages have no position. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

struct arena;
struct error;

enum {
    SHELF_MAX_MIB = 8, /* the archive, and so its files together */
    SHELF_MAX_FILES = 2000,
    SHELF_MAX_NAME = 255,
};

struct shelf_file {
    const char *name; /* relative, with no "." or ".." */
    const char *text; /* a NUL follows it */
    size_t size;
};

/* Ready for use when zeroed but for `arena`. */
struct shelf {
    struct arena *arena;
    const char *directory; /* or NULL: where a file is read from when it is first asked for */
    struct shelf_file *files;
    size_t count, bytes;
};

/* `path` without "." and doubled slashes. With `folds`, without ".." too, and NULL if that leads
 * above its start. */
char *shelf_tidy(struct arena *arena, const char *path, bool folds);

/* Refuses a name that is absolute, has "..", or could mislead a reader. */
int shelf_check_name(const char *name, struct error *err);

/* Copies the name, and borrows the text. */
int shelf_add(struct shelf *shelf, struct shelf_file file, struct error *err);

int shelf_get(struct shelf *shelf, const char *name, struct shelf_file *out, struct error *err);
