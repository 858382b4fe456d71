/* agent/daemon/compiler/shortage.c: give up when a look at the files fails for want of something.
 *
 * All over the compiler, a path that cannot be looked at counts as missing, and what is missing
 * gets no mask. That is right for ENOENT and EACCES, and would leave a blocked file open after
 * ENOMEM. So the linker sends those calls through here (COMPILER_LOOKS in the Makefile). */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "agent/daemon/child.h"
#include "base/error.h"
#include "base/scope.h"
#include "protocol/compiler.pb-c.h"

static void check(bool has_failed)
{
    Compiled compiled = COMPILED__INIT;
    struct error err, unheard;

    if (!has_failed || !(error_is_shortage(errno) || errno == EIO))
        return;
    error_describe(&err, errno, "cannot look at the files that the policy covers: %m");
    compiled.failure = err.text;
    channel_send_any(CHILD_FD, &compiled.base, NULL, 0, &unheard);
    _exit(EXIT_FAILURE);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
 */
#define DECLARE(name) __typeof__(name) __real_##name, __wrap_##name

#define WRAP(type, name, parameters, arguments, failure)                                           \
    DECLARE(name);                                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        type result = __real_##name arguments;                                                     \
                                                                                                   \
        check(result == (failure));                                                                \
        return result;                                                                             \
    }

/* clang-format off */
WRAP(int, stat, (const char *path, struct stat *st), (path, st), -1)
WRAP(int, fstatat, (int fd, const char *path, struct stat *st, int flags), (fd, path, st, flags), -1)
WRAP(int, statx, (int fd, const char *path, int flags, unsigned mask, struct statx *st),
     (fd, path, flags, mask, st), -1)
WRAP(int, faccessat, (int fd, const char *path, int mode, int flags), (fd, path, mode, flags), -1)
WRAP(ssize_t, readlinkat, (int fd, const char *path, char *into, size_t size),
     (fd, path, into, size), -1)
WRAP(ssize_t, read, (int fd, void *into, size_t size), (fd, into, size), -1)
WRAP(DIR *, fdopendir, (int fd), (fd), NULL)
/* clang-format on */

DECLARE(openat);
int __wrap_openat(int dir_fd, const char *path, int flags, ...)
{
    va_list rest;

    va_start(rest, flags);

    const int fd = __real_openat(dir_fd, path, flags, flags & O_CREAT ? va_arg(rest, mode_t) : 0);

    va_end(rest);
    check(fd < 0);
    return fd;
}

DECLARE(readdir);
struct dirent *__wrap_readdir(DIR *dir)
{
    errno = 0;

    struct dirent *entry = __real_readdir(dir);

    check(!entry);
    return entry;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */
