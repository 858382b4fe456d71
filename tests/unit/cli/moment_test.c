/* tests/unit/cli/moment_test.c: which spellings of a time we accept. */
#include <stdbool.h>
#include <string.h>

#include "agent/cli/moment.h"
#include "base/clock.h"
#include "base/error.h"
#include "tests/unit/cli/rows.h"

#define S(seconds) ((uint64_t)(seconds)*CLOCK_NS_PER_S)
#define MARCH_1 1740787200 /* 2025, at midnight UTC */

static struct row {
    const char *name;
    uint64_t start_ns, length_ns;
    const char *error;
} rows[] = {
    { "2025-03-01T00:00:00Z", S(MARCH_1), S(1), NULL },
    { "2025-03-01t00:00:00.25z", S(MARCH_1) + 250000000, 10000000, NULL },
    { "2025-03-01T00:00:00.0000000019Z", S(MARCH_1) + 1, 1, NULL },
    { "2025-03-01T05:30:00+05:30", S(MARCH_1), S(1), NULL },
    { "2025-02-28 19:00-0500", S(MARCH_1), S(60), NULL },
    { "2025-03-01 01:00", S(MARCH_1), S(60), NULL },
    { "2025-03-01", S(MARCH_1 - 3600), S(86400), NULL },
    { "2025-03-30", S(MARCH_1 + 29 * 86400 - 3600), S(23 * 3600), NULL },
    { "1h30m", S(MARCH_1 - 5400), 1, NULL },
    { "2d ago", S(MARCH_1 - 2 * 86400), 1, NULL },
    { "now", S(MARCH_1), 1, NULL },
    { "2025", 0, 0, "not a time" },
    { "2025-3-1", 0, 0, "not a time" },
    { "2025-03-01T", 0, 0, "not a time" },
    { "2025-03-01T00:00:00.Z", 0, 0, "not a time" },
    { "2025-03-01T00:00+24:00", 0, 0, "not a time" },
    { "2025-03-01T00:00Zx", 0, 0, "not a time" },
    { " ago", 0, 0, "not a time" },
    { "2025-02-29", 0, 0, "calendar" },
    { "2025-03-01 24:00", 0, 0, "calendar" },
    { "2025-03-30 02:30", 0, 0, "skipped" },
    { "1969-12-31", 0, 0, "outside" },
    { "9999-01-01", 0, 0, "outside" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    struct moment moment = { 0 };
    struct error err = { 0 };

    assert_int_equal(moment_parse(row->name, S(MARCH_1), &moment, &err) < 0, row->error != NULL);
    assert_int_equal(moment.start_ns, row->start_ns);
    assert_int_equal(moment.end_ns - moment.start_ns, row->length_ns);
    assert_non_null(strstr(err.text, row->error ?: ""));
}

int main(void)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
    return ROWS_RUN(rows, check_row);
}
