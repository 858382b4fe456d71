/* engine/ring.h: read a BPF ring buffer a record at a time.
 *
 * libbpf's reader cannot look at a record without taking it, which merging two rings by time needs,
 * and so does taking one only once it is logged. */
#pragma once
#include <stddef.h>
#include <stdint.h>

struct error;

struct ring {
    uint64_t *consumed;
    const char *shared; /* a page that starts with how much is produced, and then the records */
    size_t size, mapped_size;
};

struct ring_record {
    const void *bytes; /* NULL if there is none, or it is still being written */
    size_t size;
    uint64_t end; /* for ring_advance() */
};

/* Both sizes are in bytes. */
int ring_open(int map_fd, size_t size, size_t largest_record, struct ring *out, struct error *err);
void ring_close(struct ring *ring);

struct ring_record ring_peek(const struct ring *ring);
void ring_advance(struct ring *ring, uint64_t end);
