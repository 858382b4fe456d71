/* sandbox/process.c: what /proc says of a process. */
#include "sandbox/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

enum { MAX_STATUS = 1 << 20, DECIMAL = 10 };

int process_open(int pid)
{
    char path[sizeof("/proc/-2147483648")];

    snprintf(path, sizeof(path), "/proc/%d", pid);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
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
