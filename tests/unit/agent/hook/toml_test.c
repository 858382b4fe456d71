/* tests/unit/agent/hook/toml_test.c: picking one setting out of TOML. */
#include "agent/hook/toml.h"
#include "base/arena.h"
#include "tests/unit/cli/rows.h"

static struct row {
    const char *name, *text, *found;
} rows[] = {
    { "a string", "[t]\n\n  key = \"a\" # \"b\"\nother = \"c\"", "<a>" },
    { "a list over lines", "key=[\n 'a]', # \"x\"]\n \"b#\",\n]\nz = \"c\"", "<a]><b#>" },
    { "an empty list", "key = []", "" },
    { "cut short", "key = [\"a", "<a>" },
    { "a comment", "#key = \"a\"", "absent" },
    { "a longer key", "keys = \"a\"\n", "absent" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SCOPED(arena_release) struct arena arena = { 0 };
    struct toml_strings strings = { 0 };
    const char *rest = row->text,
               *found = toml_next(&arena, &rest, "key", &strings) ? "" : "absent";

    for (size_t i = 0; i < strings.count; i++)
        found = arena_printf(&arena, "%s<%s>", found, strings.items[i]);
    assert_string_equal(found, row->found);
}

int main(void)
{
    return ROWS_RUN(rows, check_row);
}
