/* agent/cli/outbox.h: bytes on their way to a descriptor that other processes share.
 *
 * O_NONBLOCK would reach those processes too, so each write is small and follows a poll(). Callers
 * bound what they add. Once a write fails, everything is dropped. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Ready for use when zeroed but for `fd`, which it borrows. */
struct outbox {
    int fd;
    char *bytes;
    size_t size;
    bool is_broken;
};

/* Both write as much as goes without waiting. */
void outbox_add(struct outbox *box, const void *bytes, size_t size);
void outbox_flush(struct outbox *box);

/* Waits until all is written; or returns false once `wake_fd` is readable. */
bool outbox_wait(struct outbox *box, int wake_fd);

void outbox_release(struct outbox *box);
