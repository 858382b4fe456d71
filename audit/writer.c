/* audit/writer.c: append lines to the log. */
#include "audit/writer.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "audit/checkpoint.h"
#include "audit/segment.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/scope.h"

#define DRAFT_FILE "segment.new"

void writer_close(struct writer *writer)
{
    scope_close(&writer->fd);
    writer->fd = -1;
    writer->has_stub = false;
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

/* Reads whole lines backwards, as far as the latest checkpoint. A line that a power failure has
 * garbled keeps its position. */
static void read_tail(struct writer *writer, const char *bytes, size_t size, uint64_t segment)
{
    struct checkpoint checkpoint;
    uint64_t count = 0, next_seq = 0;

    while (size > 0) {
        const char *before = memrchr(bytes, '\n', size - 1), *line = before ? before + 1 : bytes;
        const size_t length = (size_t)(bytes + size - line) - 1;

        count++;
        size = (size_t)(line - bytes);
        if (!next_seq && chain_seq(line, length) >= segment) {
            next_seq = chain_seq(line, length) + count;
            chain_stated(line, length, &writer->head);
        }
        if (checkpoint_from_line(line, length, &checkpoint)) {
            writer->first = checkpoint.first;
            writer->is_signed = count == 1;
            break;
        }
    }
    writer->next_seq = next_seq ?: segment + count;
}

/* Cuts off an unfinished last line. Returns 0 or -1. */
static int recover(struct writer *writer, int fd, uint64_t segment)
{
    const off_t size = lseek(fd, 0, SEEK_END);

    if (size <= 0)
        return (int)size;

    char *bytes = mmap(NULL, (size_t)size, PROT_READ, MAP_SHARED, fd, 0);

    if (bytes == MAP_FAILED)
        return -1;

    const char *newline = memrchr(bytes, '\n', (size_t)size);

    writer->size = newline ? (uint64_t)(newline + 1 - bytes) : 0;
    read_tail(writer, bytes, writer->size, segment);
    munmap(bytes, (size_t)size);
    writer->has_torn_line = writer->size < (uint64_t)size;
    return writer->has_torn_line ? ftruncate(fd, (off_t)writer->size) : 0;
}

static int open_segment(const char *path, int flags)
{
    return open(path, O_RDWR | O_APPEND | O_NOFOLLOW | O_CLOEXEC | flags, S_IRUSR | S_IWUSR);
}

static int resume(struct arena *arena, struct writer *writer, uint64_t segment, struct error *err)
{
    const char *path = segment_path(arena, writer->directory, segment);
    SCOPED(scope_close) int fd = open_segment(path, 0);

    writer->is_signed = false;
    if (fd < 0 || recover(writer, fd, segment) < 0)
        return error_set(err, errno, "cannot take up %s: %m", path);
    /* It had a line once. Filling it again would hide that. */
    if (writer->size == 0)
        writer->next_seq = segment + 1;
    else
        writer->fd = MOVE(fd, -1);
    return 0;
}

int writer_open(struct writer *writer, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct segments segments = { 0 };
    struct writer opened = { .directory = writer->directory,
                             .segment_bytes = writer->segment_bytes,
                             .fd = -1,
                             .next_seq = 1,
                             .head = chain_origin,
                             .first = 1,
                             .is_signed = true };

    if (make_directory(writer->directory, err) < 0 ||
        segment_list(&arena, writer->directory, &segments, err) < 0 ||
        (segments.count > 0 &&
         resume(&arena, &opened, segments.firsts[segments.count - 1], err) < 0))
        return error_result(err);
    *writer = opened;
    writer_pass_checkpoint(writer, writer->directory, CHECKPOINT_ANCHOR_FILE);
    return 0;
}

void writer_pass_checkpoint(struct writer *writer, const char *directory, const char *name)
{
    struct checkpoint checkpoint;
    struct chain_hash hash;

    if (checkpoint_load(directory, name, &checkpoint, &hash) < 0 ||
        checkpoint.through + 1 < writer->next_seq - (writer->fd < 0))
        return;
    writer_close(writer);
    writer->next_seq = checkpoint.through + 2;
    writer->head = hash;
    writer->first = checkpoint.first;
}

bool writer_has_room(struct writer *writer)
{
    struct stat st;

    if (writer->has_stub)
        return true;
    /* Whoever frees a full disk may well remove or empty the file that is being written. */
    return writer->fd >= 0 && writer->size < writer->segment_bytes && fstat(writer->fd, &st) == 0 &&
           st.st_nlink > 0 && (uint64_t)st.st_size == writer->size;
}

static int start_segment(struct writer *writer, const char *bytes, size_t size, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *draft = path_join(&arena, writer->directory, DRAFT_FILE);
    const char *path = segment_path(&arena, writer->directory, writer->next_seq);

    if (make_directory(writer->directory, err) < 0)
        return error_result(err);

    SCOPED(scope_close) int fd = open_segment(draft, O_CREAT | O_TRUNC);

    if (fd < 0 || file_write_fd(fd, bytes, size) < 0 || rename(draft, path) < 0) {
        error_describe(err, errno, "cannot make %s: %m", path);
        unlink(draft);
        return error_result(err);
    }
    writer->fd = MOVE(fd, -1);
    writer->size = 0;
    return 0;
}

static int extend_segment(struct writer *writer, const char *bytes, size_t size, struct error *err)
{
    if ((!writer->has_stub || ftruncate(writer->fd, (off_t)writer->size) == 0) &&
        file_write_fd(writer->fd, bytes, size) == 0) {
        writer->has_stub = false;
        return 0;
    }
    error_describe(err, errno, "cannot write in %s: %m", writer->directory);
    writer->has_stub = ftruncate(writer->fd, (off_t)writer->size) < 0;
    return error_result(err);
}

int writer_append(struct writer *writer, const char *line, struct error *err)
{
    const size_t length = strlen(line);
    struct checkpoint checkpoint;

    if (length >= SEGMENT_MAX_LINE)
        return error_set(err, EMSGSIZE, "an event is too long for the log");

    SCOPED(scope_free) char *bytes = memory_or_abort(strdup(line));

    bytes[length] = '\n';
    if ((writer->fd < 0 ? start_segment : extend_segment)(writer, bytes, length + 1, err) < 0)
        return error_result(err);
    writer->size += length + 1;
    writer->next_seq++;
    chain_stated(line, length, &writer->head);
    writer->is_signed = checkpoint_from_line(line, length, &checkpoint);
    return 0;
}
