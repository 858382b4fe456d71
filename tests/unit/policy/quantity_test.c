/* tests/unit/policy/quantity_test.c: which spellings of durations, sizes and counts we take. */
#include "policy/quantity.h"

#include "base/error.h"
#include "tests/unit/policy/named_rows.h"

enum kind { DURATION, MEMORY, CPU, PIDS };

#define ROW(kind, text, value)                                                                     \
    {                                                                                              \
#kind " " text, text, kind, value                                                          \
    }

static const struct row {
    const char *name, *text;
    enum kind kind;
    uint64_t value; /* 0 if it is refused */
} rows[] = {
    ROW(DURATION, "90", 90000),
    ROW(DURATION, "90s", 90000),
    ROW(DURATION, "1.5m", 90000),
    ROW(DURATION, "500ms", 500),
    ROW(DURATION, "2h", 7200000),
    ROW(DURATION, "1h30m", 5400000),
    ROW(DURATION, "1h 05m", 3900000),
    ROW(DURATION, "5 minutes", 300000),
    ROW(DURATION, "0.001", 1),
    ROW(DURATION, "3650d", 315360000000),
    ROW(DURATION, "0", 0),
    ROW(DURATION, "-1", 0),
    ROW(DURATION, "", 0),
    ROW(DURATION, "1h30", 0),
    ROW(DURATION, "30m1h", 0),
    ROW(DURATION, "1 2", 0),
    ROW(DURATION, "1e3", 0),
    ROW(DURATION, "1,5m", 0),
    ROW(DURATION, "0.1ms", 0),
    ROW(DURATION, "3651d", 0),
    ROW(DURATION, "9999999999999999999999999", 0),
    ROW(DURATION, "1w", 0),
    ROW(DURATION, "1.", 0),
    ROW(MEMORY, "512m", 512 << 20),
    ROW(MEMORY, "512M", 512 << 20),
    ROW(MEMORY, "512MB", 512 << 20),
    ROW(MEMORY, "512 MiB", 512 << 20),
    ROW(MEMORY, "1.5g", 3ULL << 29),
    ROW(MEMORY, "2Gi", 2ULL << 30),
    ROW(MEMORY, "1048576", 1 << 20),
    ROW(MEMORY, "512", 0),
    ROW(MEMORY, "512k", 0),
    ROW(MEMORY, "0", 0),
    ROW(MEMORY, "1g1m", 0),
    ROW(MEMORY, "1x", 0),
    ROW(MEMORY, "2000t", 0),
    ROW(MEMORY, "g", 0),
    ROW(CPU, "2", 2000),
    ROW(CPU, "0.5", 500),
    ROW(CPU, ".25", 250),
    ROW(CPU, "0.01", 10),
    ROW(CPU, "500m", 500),
    ROW(CPU, "0", 0),
    ROW(CPU, "0.001", 0),
    ROW(CPU, "50%", 0),
    ROW(CPU, "9000", 0),
    ROW(PIDS, "1", 1),
    ROW(PIDS, "4194304", 4194304),
    ROW(PIDS, "4194305", 0),
    ROW(PIDS, "0", 0),
    ROW(PIDS, "010", 0),
    ROW(PIDS, "1.5", 0),
    ROW(PIDS, "1k", 0),
    ROW(PIDS, "max", 0),
};

static void check_row(void **state)
{
    const struct row *row = *state;
    struct error err = { 0 };
    uint64_t wide = 0;
    uint32_t narrow = 0;
    const int result = row->kind == DURATION ? quantity_parse_duration(row->text, &wide, &err)
                       : row->kind == MEMORY ? quantity_parse_memory(row->text, &wide, &err)
                       : row->kind == CPU    ? quantity_parse_cpu(row->text, &narrow, &err)
                                             : quantity_parse_pids(row->text, &narrow, &err);

    assert_int_equal(result, row->value ? 0 : -EINVAL);
    assert_int_equal(wide + narrow, row->value);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows)];

    NAME_ROWS(tests, rows, name, check_row);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
