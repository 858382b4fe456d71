/* tests/unit/bundle/tar_test.c: what an archive may hold. */
#include <archive.h>
#include <archive_entry.h>

#include "base/arena.h"
#include "base/error.h"
#include "bundle/tar.h"
#include "tests/unit/policy/named_rows.h"

enum { ROOM = 16 << 20, BLOCK = 512 };

/* The archive holds a.yaml, and then this. */
static const struct row {
    const char *name, *path, *expected;
    mode_t type;
    const char *hard_link;
    int64_t size;
    bool is_sparse, is_compressed;
    size_t kept; /* bytes of the archive; 0 is all */
} rows[] = {
    { "a second file", "./d//b.yaml", "a.yaml d/b.yaml ", .type = AE_IFREG, .size = 3 },
    { "a directory", "./", "a.yaml ", .type = AE_IFDIR },
    { "dots in a name", "..b..", "a.yaml ..b.. ", .type = AE_IFREG },
    { "a parent", "../b", "...lead out of the bundle", .type = AE_IFREG },
    { "a parent within", "d/../b", "...lead out of the bundle", .type = AE_IFREG },
    { "a parent as a directory", "..", "...lead out of the bundle", .type = AE_IFDIR },
    { "an absolute path", "/etc/b", "...lead out of the bundle", .type = AE_IFREG },
    { "a backslash", "..\\b", "...backslash...", .type = AE_IFREG },
    { "an escape", "\x1b[2J", "the path '\\x1b[2J' ...", .type = AE_IFREG },
    { "a symlink", "b", "'b' is a link...", .type = AE_IFLNK },
    { "a hard link", "b", "'b' is a link...", .type = AE_IFREG, .hard_link = "a.yaml" },
    { "a device", "b", "...a device...", .type = AE_IFCHR },
    { "a FIFO", "b", "...only plain files", .type = AE_IFIFO },
    { "a duplicate", "a.yaml", "...'a.yaml' twice", .type = AE_IFREG },
    { "a duplicate in disguise", ".//a.yaml", "...'a.yaml' twice", .type = AE_IFREG },
    { "a sparse bomb", "b", "...sparse file...", .type = AE_IFREG, .size = 1 << 28,
      .is_sparse = true },
    { "compressed", "b", "...no plain tar...", .type = AE_IFREG, .is_compressed = true },
    { "too large", "b", "...limit of 8 MiB...", .type = AE_IFREG, .size = 8 << 20 },
    { "a size that lies", "b", "...larger than the archive", .type = AE_IFREG, .size = 1 << 20,
      .kept = 3 * BLOCK },
    { "cut in a file", "b", "...no plain tar...", .type = AE_IFREG, .size = BLOCK,
      .kept = 2 * BLOCK + 9 },
    { "cut in a header", "b", "...no plain tar...", .type = AE_IFREG, .kept = BLOCK + 9 },
};

static void put(struct archive *writer, const struct row *row)
{
    struct archive_entry *entry = archive_entry_new();

    archive_entry_set_pathname(entry, row->path);
    archive_entry_set_mode(entry, row->type | 0644);
    archive_entry_set_size(entry, row->size);
    archive_entry_set_hardlink(entry, row->hard_link);
    if (row->type == AE_IFLNK)
        archive_entry_set_symlink(entry, "/etc/made-up");
    if (row->is_sparse)
        archive_entry_sparse_add_entry(entry, row->size - BLOCK, BLOCK);
    assert_int_equal(archive_write_header(writer, entry), ARCHIVE_OK);
    if (row->is_sparse)
        archive_write_data(writer, "", 1);
    archive_entry_free(entry);
}

static void check_row(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct row *row = *state;
    struct archive *writer = archive_write_new();
    ProtobufCBinaryData archive = { 0, arena_alloc(&arena, ROOM) };
    struct shelf shelf = { .arena = &arena };
    const char *names = "";
    struct error err;

    archive_write_set_format_pax_restricted(writer);
    if (row->is_compressed)
        archive_write_add_filter_gzip(writer);
    archive_write_open_memory(writer, archive.data, ROOM, &archive.len);
    put(writer, &(struct row){ .path = "a.yaml", .type = AE_IFREG });
    put(writer, row);
    archive_write_free(writer);
    archive.len = row->kept ?: archive.len;

    const int result = tar_unpack(archive, &shelf, &err);

    for (size_t i = 0; i < shelf.count; i++)
        names = arena_printf(&arena, "%s%s ", names, shelf.files[i].name);
    assert_like(result < 0 ? err.text : names, row->expected);
}

static void the_most_files_come_back_and_one_more_is_refused(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct shelf shelf = { .arena = &arena }, back = shelf;
    ProtobufCBinaryData archive;
    struct error err;

    (void)state;
    for (int i = SHELF_MAX_FILES; i > 0; i--) {
        const char *name = arena_printf(&arena, "d/\xc3\xa9%d", i);

        assert_int_equal(shelf_add(&shelf, (struct shelf_file){ name, name, strlen(name) }, &err),
                         0);
    }
    assert_int_equal(shelf_add(&shelf, (struct shelf_file){ "more", "", 0 }, &err), -EFBIG);
    assert_int_equal(tar_pack(&shelf, &archive, &err), 0);
    assert_int_equal(tar_unpack(archive, &back, &err), 0);
    assert_int_equal(back.count, SHELF_MAX_FILES);
    for (size_t i = 0; i < back.count; i++)
        assert_string_equal(back.files[i].text, back.files[i].name);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows) + 1] = {
        [COUNT_OF(rows)] = cmocka_unit_test(the_most_files_come_back_and_one_more_is_refused)
    };

    NAME_ROWS(tests, rows, name, check_row);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
