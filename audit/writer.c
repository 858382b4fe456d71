/* audit/writer.c: append lines to the log. */
#include "audit/writer.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "audit/segment.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/scope.h"

/* cJSON reads numbers as doubles, which are exact only this far. */
#define LARGEST_SEQ ((double)(UINT64_C(1) << 53))

void writer_close(struct writer *writer)
{
    scope_close(&writer->fd);
    writer->fd = -1;
}

static int make_directory(const char *path, struct error *err)
{
    struct stat st;

    if ((mkdir(path, S_IRWXU) < 0 && errno != EEXIST) || stat(path, &st) < 0)
        return error_set(err, errno, "cannot make %s: %m", path);
    if (!S_ISDIR(st.st_mode) || st.st_uid != geteuid() || (st.st_mode & (S_IRWXG | S_IRWXO)))
        return error_set(err, EPERM,
                         "%s must be a directory that is root's alone; use `chown root` and "
                         "`chmod 700` on it",
                         path);
    return 0;
}

/* `size` bytes of whole lines. A line that a power failure has garbled keeps its position. */
static uint64_t seq_after(const char *bytes, size_t size, uint64_t first)
{
    uint64_t garbled = 0;

    for (; size > 0; garbled++) {
        const char *before = memrchr(bytes, '\n', size - 1), *line = before ? before + 1 : bytes;
        SCOPED(json_release)
        cJSON *event = cJSON_ParseWithLength(line, (size_t)(bytes + size - line));
        const double seq = json_number(event, "seq");

        if (seq >= (double)first && seq < LARGEST_SEQ)
            return (uint64_t)seq + 1 + garbled;
        size = (size_t)(line - bytes);
    }
    return first + garbled;
}

/* Cuts off an unfinished last line. Returns 0 or -1. */
static int recover(struct writer *writer, int fd, uint64_t first, uint64_t *out_next)
{
    const off_t size = lseek(fd, 0, SEEK_END);

    *out_next = first;
    if (size <= 0)
        return (int)size;

    char *bytes = mmap(NULL, (size_t)size, PROT_READ, MAP_SHARED, fd, 0);

    if (bytes == MAP_FAILED)
        return -1;

    const char *newline = memrchr(bytes, '\n', (size_t)size);
    const off_t whole = newline ? newline + 1 - bytes : 0;

    *out_next = seq_after(bytes, (size_t)whole, first);
    munmap(bytes, (size_t)size);
    if (whole < size && ftruncate(fd, whole) < 0)
        return -1;
    writer->torn_count += whole < size;
    return 0;
}

static int open_segment(const char *path, int flags)
{
    return open(path, O_RDWR | O_APPEND | O_NOFOLLOW | O_CLOEXEC | flags, S_IRUSR | S_IWUSR);
}

/* Leaves `fd` at -1 if a new segment is due. */
static int resume(struct arena *arena, struct writer *writer, uint64_t first, struct error *err)
{
    const char *path = segment_path(arena, writer->directory, first);
    SCOPED(scope_close) int fd = open_segment(path, 0);
    uint64_t next = 0;

    if (fd < 0 || recover(writer, fd, first, &next) < 0)
        return error_set(err, errno, "cannot take up %s: %m", path);
    /* Someone removed the latest lines, and their positions are not given out again. */
    if (next < writer->next_seq)
        return 0;
    writer->next_seq = next;
    if ((uint64_t)lseek(fd, 0, SEEK_END) < writer->segment_bytes)
        writer->fd = MOVE(fd, -1);
    return 0;
}

/* Leaves room for one full segment. */
static void drop_oldest(struct arena *arena, const struct writer *writer,
                        const struct segments *segments)
{
    uint64_t total = writer->segment_bytes + SEGMENT_MAX_LINE;

    for (size_t i = segments->count; i-- > 0;) {
        const char *path = segment_path(arena, writer->directory, segments->firsts[i]);
        struct stat st;

        total += stat(path, &st) == 0 ? (uint64_t)st.st_size : 0;
        if (total > writer->max_bytes)
            unlink(path);
    }
}

int writer_prepare(struct writer *writer, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct segments segments = { 0 };
    struct stat st;

    /* Whoever frees a full disk may well remove the file that is being written. */
    if (writer->fd >= 0 && fstat(writer->fd, &st) == 0 && st.st_nlink > 0 &&
        (uint64_t)st.st_size < writer->segment_bytes)
        return 0;
    writer_close(writer);
    if (make_directory(writer->directory, err) < 0 ||
        segment_list(&arena, writer->directory, &segments, err) < 0 ||
        (segments.count > 0 &&
         resume(&arena, writer, segments.firsts[segments.count - 1], err) < 0))
        return error_result(err);
    if (writer->fd >= 0)
        return 0;
    writer->next_seq = writer->next_seq ?: 1;

    const char *path = segment_path(&arena, writer->directory, writer->next_seq);

    writer->fd = open_segment(path, O_CREAT | O_EXCL);
    if (writer->fd < 0)
        return error_set(err, errno, "cannot make %s: %m", path);
    drop_oldest(&arena, writer, &segments);
    return 0;
}

int writer_append(struct writer *writer, const char *line, struct error *err)
{
    const size_t size = strlen(line) + 1;

    if (size > SEGMENT_MAX_LINE)
        return error_set(err, EMSGSIZE, "an event is too long for the log");

    SCOPED(scope_free) char *bytes = memory_or_abort(strdup(line));
    const off_t start = lseek(writer->fd, 0, SEEK_END);

    bytes[size - 1] = '\n';

    const int result = file_write_fd(writer->fd, bytes, size);

    if (result == 0) {
        writer->next_seq++;
        return 0;
    }
    /* If a part of the line stays, taking the segment up again removes it. */
    if (ftruncate(writer->fd, start) < 0)
        writer_close(writer);
    return error_set(err, -result, "cannot write in %s: %s", writer->directory, strerror(-result));
}
