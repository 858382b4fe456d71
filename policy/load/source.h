/* policy/load/source.h: get the text of a policy file: from a disk, a preset or an earlier load. */
#pragma once
#include "policy/policy.h"

enum {
    SOURCE_MAX_MIB = 4,   /* all of a policy's files together */
    SOURCE_MAX_FILES = 60 /* presets aside */
};

/* The files read so far. */
struct source_set {
    struct arena *arena;
    const struct policy_request *request;
    struct policy_source *items;
    size_t count, bytes;
};

/* `written` is relative to `extender`, or to the request's directory where that is NULL. Only a
 * file with no extender may be a pipe or device. Messages have no position. */
int source_get(struct source_set *set, const struct policy_source *extender, const char *written,
               struct policy_source *out, struct error *err);

/* Whether two spellings lead to one file. It asks no file system, so that a load `from_sources`
 * comes to the same answer. */
bool source_is_same(struct arena *arena, const struct policy_source *left,
                    const struct policy_source *right);
