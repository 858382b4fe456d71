/* sandbox/process.c: what /proc says of a process. */
#include "sandbox/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/scope.h"

enum { MAX_STATUS = 1 << 20, DECIMAL = 10 };

static bool is_alive(int thread_fd)
{
    return faccessat(thread_fd, "ns/mnt", F_OK, 0) == 0 || errno != ENOENT;
}

/* Its first thread can end before the others. */
static int open_live_thread(int process_fd)
{
    const int list_fd = openat(process_fd, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    SCOPED(scope_closedir) DIR *threads = list_fd < 0 ? NULL : fdopendir(list_fd);

    for (const struct dirent *entry; threads && (entry = readdir(threads));) {
        SCOPED(scope_close)
        int fd = openat(list_fd, entry->d_name, O_PATH | O_DIRECTORY | O_CLOEXEC);

        if (fd >= 0 && is_alive(fd))
            return MOVE(fd, -1);
    }
    return -1;
}

int process_open(int pid)
{
    char path[sizeof("/proc/-2147483648")];

    snprintf(path, sizeof(path), "/proc/%d", pid);

    SCOPED(scope_close) int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    const int thread_fd = fd < 0 || is_alive(fd) ? -1 : open_live_thread(fd);

    return thread_fd >= 0 ? thread_fd : MOVE(fd, -1);
}

bool process_shares(int process_fd, int other_fd, const char *name)
{
    struct stat one, other;

    return fstatat(process_fd, name, &one, 0) == 0 && fstatat(other_fd, name, &other, 0) == 0 &&
           one.st_ino == other.st_ino && one.st_dev == other.st_dev;
}

const char *process_status(struct arena *arena, int process_fd)
{
    char *status = NULL;

    return file_read(arena, process_fd, "status", MAX_STATUS, &status, NULL) < 0 ? "" : status;
}

const char *process_field(const char *status, const char *name)
{
    const size_t length = strlen(name);

    while ((status = strchr(status, '\n')))
        if (strncmp(++status, name, length) == 0 && status[length] == ':')
            return status + length + 1;
    return "";
}

uint32_t process_number(const char *status, const char *name)
{
    return (uint32_t)strtoul(process_field(status, name), NULL, DECIMAL);
}
