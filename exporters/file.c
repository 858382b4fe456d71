/* exporters/file.c: append JSON Lines to a file. */
#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/arena.h"
#include "base/path.h"
#include "base/scope.h"
#include "exporters/destination.h"

struct file {
    const char *path, *opened_as;
    int fd;
};

/* Unlike a look at the path, this needs no right to its directories. */
static char *present_name(struct arena *arena, int fd)
{
    char *name = arena_alloc(arena, PATH_MAX + 1);

    return readlink(arena_printf(arena, "/proc/self/fd/%d", fd), name, PATH_MAX) < 0 ? "" : name;
}

static int refuse_open(const char *path, struct error *err)
{
    if (errno == ELOOP)
        return error_set(err, ELOOP, "%s leads through a symbolic link; give the real path", path);
    return error_set(err, errno, "cannot open %s: %m", path);
}

/* Whoever can write to the directory could have root append to any file, or read everyone's
 * events from a file of their own. */
static int check_file(const char *path, int dir_fd, int fd, struct error *err)
{
    struct stat dir, st;

    if (fstat(dir_fd, &dir) < 0 || fstat(fd, &st) < 0)
        return refuse_open(path, err);
    if (!S_ISREG(st.st_mode) || st.st_nlink > 1)
        return error_set(err, EPERM, "%s is not a regular file with one name; remove it", path);
    if (st.st_uid != geteuid() && (dir.st_uid != geteuid() || (dir.st_mode & (S_IWGRP | S_IWOTH))))
        return error_set(
            err, EPERM, "%s belongs to user %u, in a directory that is not root's alone; remove it",
            path, st.st_uid);
    return 0;
}

static int open_file(struct arena *arena, const struct destination_settings *settings, void **out,
                     struct error *err)
{
    const char *path = settings->path;
    const struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                                  .resolve = RESOLVE_NO_SYMLINKS };
    SCOPED(scope_close)
    const int dir_fd =
        (int)syscall(SYS_openat2, AT_FDCWD, path_parent(arena, path), &how, sizeof(how));
    const int flags = O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
    SCOPED(scope_close)
    int fd = dir_fd < 0 ? -1 : openat(dir_fd, basename(path), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
    struct file *file = ARENA_NEW(arena, struct file);

    if (fd < 0)
        return refuse_open(path, err);
    if (check_file(path, dir_fd, fd, err) < 0)
        return error_result(err);
    *file = (struct file){ .path = path, .opened_as = present_name(arena, fd) };
    file->fd = MOVE(fd, -1);
    *out = file;
    return 0;
}

/* A full disk or a kill can leave half a line, which must not spoil the next. */
static int end_torn_line(int fd)
{
    const off_t size = lseek(fd, 0, SEEK_END);
    char last = '\n';

    return size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n'
               ? file_write_fd(fd, "\n", 1)
               : 0;
}

static void append(void *opened, const struct batch *batch, struct outcome *outcome)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct file *file = opened;

    if (strcmp(present_name(&arena, file->fd), file->opened_as) != 0) {
        outcome->kind = OUTCOME_STALE;
        error_describe(&outcome->problem, ESTALE, "%s has been moved", file->path);
        return;
    }

    const char *lines = destination_lines(&arena, batch);
    int result = end_torn_line(file->fd) ?: file_write_fd(file->fd, lines, strlen(lines));

    /* Or the cursor could reach the disk before the events do. */
    if (result == 0 && fdatasync(file->fd) < 0)
        result = -errno;
    if (result < 0) {
        outcome->kind = OUTCOME_FAILED;
        error_describe(&outcome->problem, -result, "cannot write to %s: %s", file->path,
                       strerror(-result));
    }
}

const struct destination destination_file = { .type = "file", .open = open_file, .send = append };
