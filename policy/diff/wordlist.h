/* policy/diff/wordlist.h: compare lists of names with wildcards, as fnmatch() reads them. */
#pragma once
#include "policy/diff/comparison.h"

struct wordlist_entry {
    const char *pattern;
    bool denies; /* which beats every entry that does not */
    struct compile_label label;
};

struct wordlist {
    struct wordlist_entry *items;
    size_t count;
};

void wordlist_add(struct arena *arena, struct wordlist *list, const char *pattern, bool denies,
                  struct compile_label label);

/* Adds a copy of `change`, with an example and its labels, for each pair of entries by which `to`
 * allows a name that `from` does not. */
int wordlist_compare(struct comparison *comparison, const struct wordlist *from,
                     const struct wordlist *to, struct diff_change change, struct error *err);
