/* tests/unit/audit/log_test.c: the log's segments, written and read back. */
#include <fcntl.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "audit/budget.h"
#include "audit/reader.h"
#include "audit/segment.h"
#include "audit/writer.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/scope.h"

#define HEAD "{\"v\":1,\"seq\":"
#define ADD_BYTES(bed, first, text) add_bytes((bed), (first), (text), sizeof(text) - 1)

enum { SEGMENT_BYTES = 100000, LINE_BYTES = 1000, LINES_A_SEGMENT = 100 };

struct bed {
    struct arena arena;
    char directory[sizeof("/tmp/picket-log-test.XXXXXX")];
    struct writer writer;
    struct error err;
    uint64_t first, last, count; /* of the lines that were read */
};

static void restart(struct bed *bed)
{
    writer_close(&bed->writer);
    bed->writer = (struct writer){ bed->directory, SEGMENT_BYTES, .fd = -1 };
}

static int make_bed(void **state)
{
    struct bed *bed = *state = memory_or_abort(malloc(sizeof(*bed)));

    *bed = (struct bed){ .directory = "/tmp/picket-log-test.XXXXXX", .writer.fd = -1 };
    restart(bed);
    return !mkdtemp(bed->directory);
}

static int remove_bed(void **state)
{
    struct bed *bed = *state;
    SCOPED(scope_closedir) DIR *dir = memory_or_abort(opendir(bed->directory));

    for (const struct dirent *entry; (entry = readdir(dir));)
        unlinkat(dirfd(dir), entry->d_name, 0);
    rmdir(bed->directory);
    writer_close(&bed->writer);
    arena_release(&bed->arena);
    free(bed);
    return 0;
}

static void rotate(struct bed *bed)
{
    const struct budget budget = { .closed_bytes = 3 * SEGMENT_BYTES };
    struct segments segments = { 0 };

    writer_close(&bed->writer);
    assert_int_equal(segment_list(&bed->arena, bed->directory, &segments, &bed->err), 0);
    budget_drop(bed->directory, &segments, budget_excess(&budget, bed->directory, &segments));
}

/* Each line takes `size` bytes, with its newline. */
static void append(struct bed *bed, int count, int size)
{
    for (int i = 0; i < count; i++) {
        if (bed->writer.next_seq == 0)
            assert_int_equal(writer_open(&bed->writer, &bed->err), 0);
        if (!writer_has_room(&bed->writer))
            rotate(bed);

        const char *line = arena_printf(&bed->arena, HEAD "%-*" PRIu64 "}",
                                        size - (int)sizeof(HEAD "}"), bed->writer.next_seq);

        assert_int_equal(writer_append(&bed->writer, line, &bed->err), 0);
    }
}

static void add_bytes(struct bed *bed, uint64_t first, const char *bytes, size_t size)
{
    SCOPED(scope_close)
    const int fd =
        open(segment_path(&bed->arena, bed->directory, first), O_WRONLY | O_APPEND | O_CREAT, 0600);

    assert_int_equal(file_write_fd(fd, bytes, size), 0);
}

static void note(void *context, const char *line)
{
    struct bed *bed = context;
    const uint64_t seq = strtoull(line + strlen(HEAD), NULL, 10);

    assert_true(seq > bed->last);
    bed->first = bed->first ?: seq;
    bed->last = seq;
    bed->count++;
}

static void assert_holds(struct bed *bed, const char *expected)
{
    struct reader reader = { .directory = bed->directory };

    bed->first = bed->last = bed->count = 0;
    while (!reader.is_done)
        assert_int_equal(reader_step(&reader, note, bed, &bed->err), 0);
    assert_string_equal(arena_printf(&bed->arena,
                                     "%" PRIu64 " from %" PRIu64 " to %" PRIu64 ", %" PRIu64
                                     " damaged",
                                     bed->count, bed->first, bed->last, reader.damaged_count),
                        expected);
}

static void the_oldest_segments_are_dropped(void **state)
{
    append(*state, 4 * LINES_A_SEGMENT, LINE_BYTES);
    assert_holds(*state, "400 from 1 to 400, 0 damaged");
    restart(*state);
    append(*state, 1, LINE_BYTES);
    assert_holds(*state, "301 from 101 to 401, 0 damaged");
}

static void a_torn_line_is_cut_off(void **state)
{
    struct bed *bed = *state;

    append(bed, 2, LINE_BYTES);
    ADD_BYTES(bed, 1, HEAD "3}");
    assert_holds(bed, "2 from 1 to 2, 0 damaged");
    restart(bed);
    append(bed, 1, LINE_BYTES);
    assert_true(bed->writer.has_torn_line);
    assert_holds(bed, "3 from 1 to 3, 0 damaged");
}

static void an_emptied_segment_is_not_filled_again(void **state)
{
    ADD_BYTES(*state, 70, "\0\0\0");
    append(*state, 1, LINE_BYTES);
    assert_holds(*state, "1 from 71 to 71, 0 damaged");
}

static void a_garbled_line_keeps_its_position(void **state)
{
    ADD_BYTES(*state, 1, HEAD "1}\n\0\0\0:2}\n\n");
    append(*state, 1, LINE_BYTES);
    assert_holds(*state, "2 from 1 to 4, 2 damaged");
}

static void the_longest_line_is_read_and_a_longer_passed_over(void **state)
{
    struct bed *bed = *state;
    char *longer = memset(arena_alloc(&bed->arena, SEGMENT_MAX_LINE + 1), 'x', SEGMENT_MAX_LINE);

    append(bed, 1, LINE_BYTES);
    assert_int_equal(writer_append(&bed->writer, longer, &bed->err), -EMSGSIZE);
    append(bed, 1, SEGMENT_MAX_LINE);
    add_bytes(bed, 1, longer, SEGMENT_MAX_LINE);
    ADD_BYTES(bed, 1, "\n" HEAD "4}\n");
    assert_holds(bed, "3 from 1 to 4, 1 damaged");
}

static void a_removed_segment_is_not_written_to(void **state)
{
    struct bed *bed = *state;

    append(bed, LINES_A_SEGMENT + 5, LINE_BYTES);
    assert_int_equal(unlink(segment_path(&bed->arena, bed->directory, 101)), 0);
    append(bed, 1, LINE_BYTES);
    assert_holds(bed, "101 from 1 to 106, 0 damaged");
}

static void a_reader_outlasts_its_segment_and_ends_in_a_flood(void **state)
{
    struct bed *bed = *state;
    struct reader reader = { .directory = bed->directory };

    append(bed, 4 * LINES_A_SEGMENT, LINE_BYTES);
    while (bed->count == 0)
        assert_int_equal(reader_step(&reader, note, bed, &bed->err), 0);

    const uint64_t early = bed->count;

    append(bed, 2 * LINES_A_SEGMENT, LINE_BYTES);
    while (!reader.is_done)
        assert_int_equal(reader_step(&reader, note, bed, &bed->err), 0);
    assert_int_equal(bed->count - early, 2 * LINES_A_SEGMENT);
    assert_int_equal(bed->last, 4 * LINES_A_SEGMENT);
}

static void a_later_version_is_refused_and_other_files_are_not(void **state)
{
    struct bed *bed = *state;
    SCOPED(scope_close) const int dir_fd = open(bed->directory, O_PATH);

    assert_int_equal(file_replace(dir_fd, "00000000000000000009.v1.jsonl.gz", "x\n", 2), 0);
    assert_holds(bed, "0 from 0 to 0, 0 damaged");
    assert_int_equal(file_replace(dir_fd, "00000000000000000009.v2.jsonl", "x\n", 2), 0);
    assert_int_equal(writer_open(&bed->writer, &bed->err), -EPROTO);
    assert_int_equal(
        reader_step(&(struct reader){ .directory = bed->directory }, note, bed, &bed->err),
        -EPROTO);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_bed, remove_bed)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_oldest_segments_are_dropped),
        TEST(a_torn_line_is_cut_off),
        TEST(an_emptied_segment_is_not_filled_again),
        TEST(a_garbled_line_keeps_its_position),
        TEST(the_longest_line_is_read_and_a_longer_passed_over),
        TEST(a_removed_segment_is_not_written_to),
        TEST(a_reader_outlasts_its_segment_and_ends_in_a_flood),
        TEST(a_later_version_is_refused_and_other_files_are_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
