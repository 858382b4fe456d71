/* agent/daemon/flusher.h: sync files to disk without waiting for it.
 *
 * The kernel's own asynchronous I/O does the waiting. POSIX's would start a thread, and a process
 * that has one can no longer clone itself safely. Where the kernel has none, these calls block. */
#pragma once
#include <linux/aio_abi.h>
#include <stdbool.h>

/* Ready for use when zeroed. */
struct flusher {
    aio_context_t context;
    unsigned pending;
    int failure; /* the errno of a sync that failed; the caller resets it */
};

/* The descriptor may be closed at once. */
void flusher_add(struct flusher *flusher, int fd);
void flusher_add_path(struct flusher *flusher, const char *path);

/* Whether every sync has ended. */
bool flusher_is_done(struct flusher *flusher);
void flusher_wait(struct flusher *flusher);
