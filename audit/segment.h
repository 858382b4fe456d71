/* audit/segment.h: the files of the log. docs/log.md gives the format. */
#pragma once
#include <stddef.h>
#include <stdint.h>

struct arena;
struct error;

enum {
    SEGMENT_VERSION = 1,
    SEGMENT_MAX_LINE = 1 << 20, /* with its newline */
};

struct segments {
    uint64_t *firsts; /* the seq that each starts with, in order */
    size_t count;
};

char *segment_path(struct arena *arena, const char *directory, uint64_t first);

/* A missing directory has none. -EPROTO if one is of another version. Other files are passed over.
 */
int segment_list(struct arena *arena, const char *directory, struct segments *out,
                 struct error *err);
