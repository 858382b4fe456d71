/* agent/bundle/files.c: the files that the commands read and write. */
#include "agent/bundle/files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/scope.h"

int files_read(struct arena *arena, const char *path, size_t limit, ProtobufCBinaryData *out,
               struct error *err)
{
    char *bytes = NULL;
    size_t size = 0;
    const int result = strcmp(path, "-") == 0
                           ? file_read_fd(arena, STDIN_FILENO, limit, &bytes, &size)
                           : file_read(arena, AT_FDCWD, path, limit, &bytes, &size);

    if (result == -EFBIG)
        return error_set(err, EFBIG,
                         "%s passes the limit of %zu KiB; check that it is the right file", path,
                         limit >> 10);
    if (result < 0)
        return error_set(err, -result, "cannot read %s: %s", path, strerror(-result));
    *out = (ProtobufCBinaryData){ size, (uint8_t *)bytes };
    return 0;
}

static int write_new(const char *path, const void *bytes, size_t size, mode_t mode)
{
    SCOPED(scope_close) const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

    if (fd < 0)
        return -errno;

    const int result = file_write_fd(fd, bytes, size) ?: fsync(fd) < 0 ? -errno : 0;

    if (result < 0)
        unlink(path);
    return result;
}

static int conclude(int result, const char *path, struct error *err)
{
    return result < 0 ? error_set(err, -result, "cannot write %s: %s", path, strerror(-result)) : 0;
}

int files_create(const char *path, const char *text, mode_t mode, struct error *err)
{
    return conclude(write_new(path, text, strlen(text), mode), path, err);
}

int files_replace(const char *path, const void *bytes, size_t size, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *draft = arena_printf(&arena, "%s.%d.new", path, getpid());
    struct stat st;

    /* The rename would put a file in the place of /dev/stdout. */
    if (strcmp(path, "-") == 0 || (lstat(path, &st) == 0 && !S_ISREG(st.st_mode)))
        return error_set(err, EINVAL, "%s is not a regular file; give -o the name of one", path);

    int result = write_new(draft, bytes, size, DEFFILEMODE);

    if (result == 0 && rename(draft, path) < 0) {
        result = -errno;
        unlink(draft);
    }
    return conclude(result, path, err);
}
