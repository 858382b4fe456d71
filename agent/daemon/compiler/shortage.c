/* agent/daemon/compiler/shortage.c: give up when a look at the files fails for want of something.
 *
 * All over the compiler, a path that cannot be looked at counts as missing, and what is missing
 * gets no mask. That is right for ENOENT and EACCES, and would leave a blocked file open after
 * ENOMEM. So the linker sends those calls through here (COMPILER_LOOKS in the Makefile). */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "agent/daemon/child.h"
#include "base/error.h"
#include "base/scope.h"
#include "protocol/compiler.pb-c.h"

/* It stands for the calls that are given only a descriptor. */
static char last_opened[PATH_MAX];

static void check(bool has_failed, const char *path)
{
    Compiled compiled = COMPILED__INIT;
    struct error err, unheard;

    if (!has_failed || !(error_is_shortage(errno) || errno == EIO))
        return;
    error_describe(&err, errno, "cannot look at the files that the policy covers, near %.1000s: %m",
                   path[0] ? path : last_opened);
    compiled.failure = err.text;
    channel_send_any(CHILD_FD, &compiled.base, NULL, 0, &unheard);
    _exit(EXIT_FAILURE);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
 */
#define DECLARE(name) __typeof__(name) __real_##name, __wrap_##name

#define WRAP(type, name, parameters, arguments, failure, path)                                     \
    DECLARE(name);                                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        const int earlier = errno;                                                                 \
                                                                                                   \
        errno = 0;                                                                                 \
                                                                                                   \
        type result = __real_##name arguments;                                                     \
                                                                                                   \
        check(result == (failure), path);                                                          \
        errno = errno ?: earlier;                                                                  \
        return result;                                                                             \
    }

#define WRAP_OPEN(name, parameters, dir_fd)                                                        \
    DECLARE(name);                                                                                 \
    int __wrap_##name parameters                                                                   \
    {                                                                                              \
        va_list rest;                                                                              \
                                                                                                   \
        va_start(rest, flags);                                                                     \
                                                                                                   \
        const mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;                            \
                                                                                                   \
        va_end(rest);                                                                              \
        return open_checked(dir_fd, path, flags, mode);                                            \
    }

int __real_openat(int dir_fd, const char *path, int flags, ...);

static int open_checked(int dir_fd, const char *path, int flags, mode_t mode)
{
    const int fd = __real_openat(dir_fd, path, flags, mode);

    check(fd < 0, path);
    if (fd >= 0 && strcmp(path, ".") != 0)
        memccpy(last_opened, path, '\0', sizeof(last_opened) - 1);
    return fd;
}

/* clang-format off */
WRAP_OPEN(open, (const char *path, int flags, ...), AT_FDCWD)
WRAP_OPEN(openat, (int fd, const char *path, int flags, ...), fd)
WRAP(int, stat, (const char *path, struct stat *st), (path, st), -1, path)
WRAP(int, statvfs, (const char *path, struct statvfs *st), (path, st), -1, path)
WRAP(int, fstatat, (int fd, const char *path, struct stat *st, int flags), (fd, path, st, flags),
     -1, path)
WRAP(int, statx, (int fd, const char *path, int flags, unsigned mask, struct statx *st),
     (fd, path, flags, mask, st), -1, path)
WRAP(int, faccessat, (int fd, const char *path, int mode, int flags), (fd, path, mode, flags), -1,
     path)
WRAP(ssize_t, readlinkat, (int fd, const char *path, char *into, size_t size),
     (fd, path, into, size), -1, path)
WRAP(char *, realpath, (const char *path, char *into), (path, into), NULL, path)
WRAP(ssize_t, read, (int fd, void *into, size_t size), (fd, into, size), -1, "")
WRAP(DIR *, fdopendir, (int fd), (fd), NULL, "")
WRAP(struct dirent *, readdir, (DIR *dir), (dir), NULL, "")
WRAP(struct passwd *, getpwuid, (uid_t uid), (uid), NULL, "the list of users")
/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */
