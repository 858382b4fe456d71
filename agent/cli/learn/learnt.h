/* agent/cli/learn/learnt.h: a policy that is being learnt, and its text. */
#pragma once
#include "policy/policy.h"

enum { LEARNT_MAX_ENTRIES = 500 }; /* of each list */

enum learnt_key {
    LEARNT_EXTENDS,
    LEARNT_READ_WRITE,
    LEARNT_READ_ONLY,
    LEARNT_PRIVATE,
    LEARNT_PROGRAMS,
    LEARNT_LIBRARIES,
    LEARNT_CONNECT,
    LEARNT_LISTEN,
    LEARNT_KEYS,
};

struct learnt_entry {
    const char *text;    /* as the loader is to read it; any bytes */
    const char *comment; /* one safe line, or NULL */
};

struct learnt_list {
    struct learnt_entry *items;
    size_t count;
};

struct learnt {
    struct learnt_list lists[LEARNT_KEYS];
    struct policy_words heading; /* safe lines of comment */
    bool lists_programs, overrides_mode;
};

/* Does nothing if the list has it, or is full. */
void learnt_add(struct arena *arena, struct learnt *learnt, enum learnt_key key, const char *text,
                const char *comment);

/* Any bytes as one YAML scalar, in quotes only if they need them. It is safe in a comment too. */
const char *learnt_scalar(struct arena *arena, const char *text);

char *learnt_text(struct arena *arena, const struct learnt *learnt);
