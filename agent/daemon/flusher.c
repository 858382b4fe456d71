/* agent/daemon/flusher.c: sync files to disk without waiting for it. */
#include "agent/daemon/flusher.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/scope.h"

enum { MAX_PENDING = 64 };

static void collect(struct flusher *flusher, unsigned at_least)
{
    struct io_event events[MAX_PENDING];

    if (flusher->pending == 0)
        return;

    const long count = TEMP_FAILURE_RETRY(syscall(SYS_io_getevents, flusher->context,
                                                  (long)at_least, (long)MAX_PENDING, events, NULL));

    for (long i = 0; i < count; i++, flusher->pending--)
        if (events[i].res < 0)
            flusher->failure = (int)-events[i].res;
}

void flusher_add(struct flusher *flusher, int fd)
{
    struct iocb request = { .aio_lio_opcode = IOCB_CMD_FDSYNC, .aio_fildes = (uint32_t)fd };
    struct iocb *requests[] = { &request };

    if (!flusher->context)
        syscall(SYS_io_setup, MAX_PENDING, &flusher->context);
    collect(flusher, flusher->pending == MAX_PENDING);
    if (syscall(SYS_io_submit, flusher->context, 1L, requests) == 1)
        flusher->pending++;
    /* EINVAL: there is no disk behind it. */
    else if (fdatasync(fd) < 0 && errno != EINVAL)
        flusher->failure = errno;
}

void flusher_add_path(struct flusher *flusher, const char *path)
{
    SCOPED(scope_close) const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd >= 0)
        flusher_add(flusher, fd);
}

bool flusher_is_done(struct flusher *flusher)
{
    collect(flusher, 0);
    return flusher->pending == 0;
}

void flusher_wait(struct flusher *flusher)
{
    collect(flusher, flusher->pending);
}
