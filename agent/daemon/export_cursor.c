/* agent/daemon/export_cursor.c: an exporter's place in the log, and the file that keeps it. */
#include "agent/daemon/export_cursor.h"

#include <fcntl.h>
#include <sodium.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "agent/daemon/journal_state.h"
#include "audit/segment.h"
#include "base/path.h"
#include "base/scope.h"
#include "sandbox/record.h"

#define CURSORS_DIR "exporters"

enum { MARKED_BYTES = 4096 };

static int open_segment(const struct daemon *daemon, uint64_t first)
{
    SCOPED(arena_release) struct arena arena = { 0 };

    return open(segment_path(&arena, daemon->layout.audit_dir, first),
                O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

/* None if the log cannot be listed, which the journal says. */
static struct segments segments_of(struct arena *arena, const struct daemon *daemon)
{
    struct segments segments = { 0 };
    struct error unheard;

    segment_list(arena, daemon->layout.audit_dir, &segments, &unheard);
    return segments;
}

static const char *path_of(struct arena *arena, const struct daemon *daemon, const char *name)
{
    return path_join(arena, path_join(arena, daemon->layout.data_dir, CURSORS_DIR), name);
}

/* Empty if the segment is gone, or too short. */
static ProtobufCBinaryData mark_of(struct arena *arena, const struct daemon *daemon,
                                   const ExportCursor *cursor)
{
    SCOPED(scope_close) const int fd = open_segment(daemon, cursor->segment);
    const size_t size = MIN(cursor->offset, MARKED_BYTES);
    uint8_t bytes[MARKED_BYTES], *hash = arena_alloc(arena, crypto_hash_sha256_BYTES);

    if (fd < 0 || pread(fd, bytes, size, (off_t)(cursor->offset - size)) != (ssize_t)size)
        return (ProtobufCBinaryData){ 0 };
    crypto_hash_sha256(hash, bytes, size);
    return (ProtobufCBinaryData){ crypto_hash_sha256_BYTES, hash };
}

void export_cursor_to_end(const struct daemon *daemon, ExportCursor *cursor)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct segments segments = segments_of(&arena, daemon);
    struct stat st;

    cursor->segment = segments.count > 0 ? segments.firsts[segments.count - 1] : 0;
    cursor->next_seq = daemon->journal->writer.next_seq;

    SCOPED(scope_close) const int fd = open_segment(daemon, cursor->segment);

    cursor->offset = fd >= 0 && fstat(fd, &st) == 0 ? (uint64_t)st.st_size : 0;
}

/* A power failure can cut the log short, and root can start it afresh. Either way the same offset
 * comes to mean other events, which going on from there would pass over. */
static void check_place(struct arena *arena, const struct daemon *daemon, const char *name,
                        ExportCursor *cursor)
{
    SCOPED(scope_close) const int fd = open_segment(daemon, cursor->segment);
    const ProtobufCBinaryData mark = mark_of(arena, daemon, cursor);

    if (fd < 0) {
        cursor->segment = cursor->offset = 0;
    } else if (mark.len == 0 || mark.len != cursor->mark.len ||
               memcmp(mark.data, cursor->mark.data, mark.len) != 0) {
        daemon_say("exporter %s goes back to the start of its segment, which has changed", name);
        cursor->offset = 0;
        cursor->next_seq = cursor->segment;
    }
}

bool export_cursor_load(const struct daemon *daemon, const char *name, ExportCursor *cursor)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct segments segments = segments_of(&arena, daemon);
    ProtobufCMessage *saved = NULL;
    struct error err;
    const int result = record_load(&arena, AT_FDCWD, path_of(&arena, daemon, name),
                                   &export_cursor__descriptor, &saved, &err);

    export_cursor__init(cursor);
    if (result < 0 || !saved) {
        if (result != -ENOENT)
            daemon_say("exporter %s starts again at the oldest event: %s", name, err.text);
        cursor->next_seq =
            segments.count > 0 ? segments.firsts[0] : daemon->journal->writer.next_seq;
        return result != -ENOENT;
    }
    *cursor = *(ExportCursor *)saved;
    check_place(&arena, daemon, name, cursor);
    /* These are the arena's. */
    cursor->mark = (ProtobufCBinaryData){ 0 };
    cursor->base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&export_cursor__descriptor);
    return true;
}

int export_cursor_save(const struct daemon *daemon, const char *name, const ExportCursor *cursor,
                       struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *path = path_of(&arena, daemon, name);
    ExportCursor saved = *cursor;

    saved.version = RECORD_VERSION;
    saved.mark = mark_of(&arena, daemon, cursor);
    /* If this fails, so does the save, which says why. */
    mkdir(path_parent(&arena, path), S_IRWXU);
    return record_save(AT_FDCWD, path, &saved.base, err);
}

int export_cursor_next(const struct daemon *daemon, ExportCursor *cursor, ExportOrder *order)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct segments segments = segments_of(&arena, daemon);

    for (size_t i = 0; i < segments.count; i++) {
        if (segments.firsts[i] < cursor->segment)
            continue;

        SCOPED(scope_close) int fd = open_segment(daemon, segments.firsts[i]);
        struct stat st;

        if (fd < 0 || fstat(fd, &st) < 0)
            break;
        if (segments.firsts[i] > cursor->segment || (uint64_t)st.st_size < cursor->offset)
            cursor->offset = 0;
        cursor->segment = segments.firsts[i];
        if ((uint64_t)st.st_size == cursor->offset)
            continue;
        order->offset = cursor->offset;
        order->end = (uint64_t)st.st_size;
        order->next_seq = cursor->next_seq;
        order->is_closed = i + 1 < segments.count;
        return MOVE(fd, -1);
    }
    order->offset = order->end = cursor->offset;
    order->next_seq = cursor->next_seq;
    return -1;
}
