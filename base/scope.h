/* base/scope.h: release resources when their variable leaves scope. */
#pragma once
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SCOPED(release) __attribute__((cleanup(release)))

/* Yields the value and leaves `empty` behind, so the release does nothing. */
#define MOVE(owner, empty)                                                                         \
    ({                                                                                             \
        __auto_type moved_ = (owner);                                                              \
        (owner) = (empty);                                                                         \
        moved_;                                                                                    \
    })

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Keeps errno, so that a function may return -1 and leave the cause to its caller. */
static inline void scope_close(const int *fd)
{
    const int cause = errno;

    if (*fd >= 0)
        close(*fd);
    errno = cause;
}

static inline void scope_free(char **text)
{
    free(*text);
}

static inline void scope_fclose(FILE **file)
{
    if (*file)
        fclose(*file);
}

static inline void scope_closedir(DIR **dir)
{
    if (*dir)
        closedir(*dir);
}
