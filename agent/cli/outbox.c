/* agent/cli/outbox.c: bytes on their way to a descriptor that other processes share. */
#include "agent/cli/outbox.h"

#include <poll.h>
#include <string.h>

#include "base/arena.h"
#include "base/scope.h"

enum {
    CHUNK = 1024 /* what a pipe or pty that polls as writable takes without waiting */
};

void outbox_flush(struct outbox *box)
{
    struct pollfd room = { .fd = box->fd, .events = POLLOUT };
    size_t done = 0;

    while (done < box->size && !box->is_broken && poll(&room, 1, 0) > 0) {
        const size_t left = box->size - done;
        const ssize_t wrote = write(box->fd, box->bytes + done, left < CHUNK ? left : CHUNK);

        if (wrote < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        box->is_broken = wrote <= 0;
        done += box->is_broken ? left : (size_t)wrote;
    }
    if (done > 0)
        memmove(box->bytes, box->bytes + done, box->size -= done);
}

void outbox_add(struct outbox *box, const void *bytes, size_t size)
{
    if (box->is_broken || size == 0)
        return;
    box->bytes = memory_or_abort(realloc(box->bytes, box->size + size));
    memcpy(box->bytes + box->size, bytes, size);
    box->size += size;
    outbox_flush(box);
}

bool outbox_wait(struct outbox *box, int wake_fd)
{
    struct pollfd waits[] = { { .fd = box->fd, .events = POLLOUT },
                              { .fd = wake_fd, .events = POLLIN } };

    while (box->size > 0 && !waits[1].revents) {
        poll(waits, COUNT_OF(waits), -1);
        outbox_flush(box);
    }
    return box->size == 0;
}

void outbox_release(struct outbox *box)
{
    free(MOVE(box->bytes, NULL));
    box->size = 0;
}
