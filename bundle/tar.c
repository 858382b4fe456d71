/* bundle/tar.c: a bundle's files as a plain tar archive. */
#include "bundle/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"

enum { MAX_BYTES = SHELF_MAX_MIB << 20, FILE_MODE = 0644 };

static void release_archive(struct archive **archive)
{
    archive_free(*archive);
}

static void release_entry(struct archive_entry **entry)
{
    archive_entry_free(*entry);
}

int tar_refuse_size(struct error *err)
{
    return error_set(err, EFBIG,
                     "the archive passes the limit of %d MiB; make its policies smaller",
                     SHELF_MAX_MIB);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct shelf_file *)left)->name,
                  ((const struct shelf_file *)right)->name);
}

static bool put(struct archive *writer, const struct shelf_file *file)
{
    SCOPED(release_entry) struct archive_entry *entry = memory_or_abort(archive_entry_new());

    archive_entry_set_pathname(entry, file->name);
    archive_entry_set_mode(entry, AE_IFREG | FILE_MODE);
    archive_entry_set_size(entry, (la_int64_t)file->size);
    return archive_write_header(writer, entry) == ARCHIVE_OK &&
           archive_write_data(writer, file->text, file->size) == (la_ssize_t)file->size;
}

int tar_pack(struct shelf *shelf, ProtobufCBinaryData *out, struct error *err)
{
    SCOPED(scope_free) char *bytes = NULL;
    size_t size = 0;
    SCOPED(scope_fclose) FILE *sink = memory_or_abort(open_memstream(&bytes, &size));
    SCOPED(release_archive) struct archive *writer = memory_or_abort(archive_write_new());

    qsort(shelf->files, shelf->count, sizeof(*shelf->files), compare_names);
    archive_write_set_format_ustar(writer);
    archive_write_set_bytes_in_last_block(writer, 1);
    archive_write_open_FILE(writer, sink);
    for (size_t i = 0; i < shelf->count; i++)
        if (!put(writer, &shelf->files[i]))
            return error_set(
                err, EINVAL,
                "cannot pack %s: %s; a file's name may take 100 bytes, and its directories' 155",
                shelf->files[i].name, archive_error_string(writer));
    if (archive_write_close(writer) != ARCHIVE_OK || fflush(sink) != 0)
        return error_set(err, EIO, "cannot finish the archive");
    if (size > MAX_BYTES)
        return tar_refuse_size(err);
    *out = (ProtobufCBinaryData){ size, arena_copy(shelf->arena, bytes, size) };
    return 0;
}

static int refuse_damage(struct archive *reader, struct error *err)
{
    return error_set(err, EBADMSG,
                     "it is no plain tar archive (%s); make it with `picket bundle build`, and do "
                     "not compress it",
                     archive_error_string(reader) ?: "it ends early");
}

static int take(struct archive *reader, struct archive_entry *entry, size_t archive_size,
                struct shelf *shelf, struct error *err)
{
    const char *name = archive_entry_pathname(entry) ?: "";
    const uint64_t size = (uint64_t)archive_entry_size(entry);

    if (shelf_check_name(name, err) < 0)
        return error_result(err);
    if (archive_entry_filetype(entry) == AE_IFDIR && !archive_entry_hardlink(entry))
        return 0;
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) ||
        archive_entry_sparse_count(entry) > 0)
        return error_set(
            err, EINVAL,
            "'%s' is a link, a device or a sparse file; a bundle holds only plain files", name);
    /* Before any memory is set aside for it. */
    if (size > archive_size - shelf->bytes)
        return error_set(err, EBADMSG, "'%s' claims to be larger than the archive", name);

    char *text = arena_alloc(shelf->arena, size + 1);

    if (archive_read_data(reader, text, size) != (la_ssize_t)size)
        return refuse_damage(reader, err);
    return shelf_add(shelf, (struct shelf_file){ name, text, size }, err);
}

int tar_unpack(ProtobufCBinaryData archive, struct shelf *shelf, struct error *err)
{
    SCOPED(release_archive) struct archive *reader = memory_or_abort(archive_read_new());
    struct archive_entry *entry = NULL;

    if (archive.len > MAX_BYTES)
        return tar_refuse_size(err);
    /* With no filter, nothing can grow as it is read. */
    archive_read_support_format_tar(reader);
    if (archive_read_open_memory(reader, archive.data, archive.len) != ARCHIVE_OK)
        return refuse_damage(reader, err);
    for (int status; (status = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF;) {
        if (status != ARCHIVE_OK)
            return refuse_damage(reader, err);
        if (take(reader, entry, archive.len, shelf, err) < 0)
            return error_result(err);
    }
    return 0;
}
