/* agent/daemon/descriptors.c: keep enough descriptors free to look after what is running. */
#include "agent/daemon/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/error.h"
#include "bpf/shared.h"

/* A sandbox holds about 20. The rest is for launches and other clients. */
enum { WANTED_LIMIT = 32 * SANDBOX_SLOTS };

void descriptors_raise_limit(void)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0 &&
        (files.rlim_max >= WANTED_LIMIT ||
         setrlimit(RLIMIT_NOFILE, &(struct rlimit){ WANTED_LIMIT, WANTED_LIMIT }) < 0))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

static int limit(void)
{
    struct rlimit files = { 0 };

    getrlimit(RLIMIT_NOFILE, &files);
    return (int)MIN(files.rlim_cur, INT_MAX);
}

int descriptors_lacking(struct error *err)
{
    return error_set(err, EMFILE,
                     "picketd has too few of its %d file descriptors left; end some sandboxes, or "
                     "raise its limit (LimitNOFILE, or ulimit -n)",
                     limit());
}

/* The highest numbers are the last to be used, so this seldom has far to go. */
int descriptors_check(enum descriptors_need need, struct error *err)
{
    unsigned free_count = 0;

    for (int fd = limit() - 1; fd >= 0 && free_count < need; fd--)
        free_count += fcntl(fd, F_GETFD) < 0;
    return free_count < need ? descriptors_lacking(err) : 0;
}
