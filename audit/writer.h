/* audit/writer.h: append lines to the log. A directory has one writer at a time. */
#pragma once
#include <stdint.h>

#include "audit/chain.h"

struct error;

/* The caller sets the first two, and `fd` to -1. */
struct writer {
    const char *directory; /* made if it is missing; its parent is not */
    uint64_t segment_bytes;

    int fd;
    uint64_t size; /* of the open segment */
    uint64_t next_seq;
    struct chain_hash head; /* of the line before that */
    uint64_t first;         /* as in the latest checkpoint; the caller raises it */
    bool is_signed;         /* the last line is a checkpoint, or there is none */
    bool has_torn_line;     /* one was cut off; the caller may reset it */
    bool has_stub;          /* a failed write left part of a line */
};

/* Takes up the log where it ends. -EPERM if the directory is not the caller's alone, and -EPROTO as
 * for segment_list(). After a failure `next_seq` is 0, and it can be tried again. */
int writer_open(struct writer *writer, struct error *err);

/* If the checkpoint in that file lies past the log's end, goes on from there in a new segment, so
 * that the gap shows and no position is given out twice. */
void writer_pass_checkpoint(struct writer *writer, const char *directory, const char *name);

/* False if a segment is due: the open one is full, or someone else has changed or removed it. It is
 * cheap, and comes before each append. */
bool writer_has_room(struct writer *writer);

/* `line` is from chain_seal(), for `next_seq` and `head`. On success the kernel has all of it;
 * otherwise it takes no position, and the writer can be tried again. With no segment open it starts
 * one, which is never seen without that line. */
int writer_append(struct writer *writer, const char *line, struct error *err);

/* Ends the open segment, if there is one. */
void writer_close(struct writer *writer);
