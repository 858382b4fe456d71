/* agent/hook/site.h: the installation that the hook serves, as its arguments name it. */
#pragma once
#include <stdbool.h>

#include "base/json.h"
#include "sandbox/layout.h"

enum { SITE_PATIENCE_S = 120 };

struct site {
    const char *operand; /* these four may be NULL */
    const char *picket;  /* --picket: the program that a set-up names */
    const char *docker;  /* --docker: the container is this Docker's */
    const char *exempt;  /* --exempt: the namespace of Picket's own pods */
    const char *root;    /* --root or PICKET_ROOT, made absolute; "" for the system's */
    int patience_s;      /* --timeout: for each of picketd's answers */
    struct layout layout;
};

/* `words` end with NULL. */
int site_read(struct arena *arena, char *const *words, struct site *out, struct error *err);

/* Adds the options that name the installation to a list of arguments. */
void site_add_options(const struct site *site, cJSON *words);

/* Checks that a program and its arguments, from "hook" on, are `picket hook VERB` for this
 * installation. -ENOENT if they are something else altogether. */
int site_check_command(const struct site *site, const char *path, const cJSON *first_word,
                       const char *verb, struct error *err);
