/* tests/unit/exporters/feed_test.c: each line of a segment is read, or counted as missing. */
#include <stdio.h>
#include <sys/mman.h>

#include "exporters/feed.h"
#include "tests/unit/policy/named_rows.h"

#define START(seq) "{\"v\":1,\"seq\":" #seq ",\"time\":\"2025-03-01T09:30:00.123456Z\""
#define LINE(seq) START(seq) "}\n"

/* A ~ stands for `spaces` spaces. The feed expects seq 5 first. */
static const struct row {
    const char *name, *text;
    int spaces;
    bool is_closed;
    const char *expected;
} rows[] = {
    { "in order", LINE(5) LINE(6), .expected = "5 6 removed=0 damaged=0 left=0" },
    { "after rotation", LINE(9) LINE(10), .expected = "9 10 removed=4 damaged=0 left=0" },
    { "a new log", LINE(1), .expected = "1 removed=0 damaged=0 left=0" },
    { "garbled", LINE(5) "x\n" LINE(7), .expected = "5 7 removed=0 damaged=1 left=0" },
    { "unfinished", LINE(5) "{\"v", .expected = "5 removed=0 damaged=0 left=3" },
    { "torn", LINE(5) "{\"v", .is_closed = true, .expected = "5 removed=0 damaged=0 left=0" },
    { "long", START(5) "~}\n" LINE(6), 900000, .expected = "5 6 removed=0 damaged=0 left=0" },
    { "too long", START(5) "~}\n" LINE(6), 3000000, .expected = "6 removed=0 damaged=1 left=0" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(scope_close) const int fd = memfd_create("segment", MFD_CLOEXEC);
    const int head = (int)strcspn(row->text, "~");
    const int size = dprintf(fd, "%.*s%*s%s", head, row->text, row->spaces, "",
                             row->text + head + (row->spaces > 0));
    struct feed feed = { fd, (uint64_t)size, row->is_closed, .place = { .next_seq = 5 } };
    const char *seen = "";
    struct error err;

    for (int more = 1; more;) {
        SCOPED(feed_release) struct feed_load load = { 0 };

        more = feed_read(&feed, &load, &err);
        assert_in_range(more, 0, 1);
        for (size_t i = 0; i < load.count; i++)
            seen = arena_printf(&arena, "%s%ju ", seen, (uintmax_t)load.parcels[i].seq);
    }
    assert_string_equal(arena_printf(&arena, "%sremoved=%d damaged=%d left=%d", seen,
                                     (int)feed.place.removed_count, (int)feed.place.damaged_count,
                                     size - (int)feed.place.offset),
                        row->expected);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows)];

    NAME_ROWS(tests, rows, name, check_row);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
