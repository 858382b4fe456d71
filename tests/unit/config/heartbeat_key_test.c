/* tests/unit/config/heartbeat_key_test.c: which values `heartbeat` takes. */
#include "config/heartbeat_key.h"

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"
#include "config/draft.h"
#include "policy/load/schema.h"
#include "tests/unit/cli/rows.h"
#include "tests/unit/policy/named_rows.h"

#define REFUSED 1

static struct row {
    const char *name; /* the value */
    uint64_t heartbeat_ms;
} rows[] = {
    { "5m", 300000 },
    { "1", 1000 },
    { "1d", 86400000 },
    { "null", 0 },
    { "off", HEARTBEAT_KEY_OFF },
    { "false", HEARTBEAT_KEY_OFF },
    { "999ms", REFUSED },
    { "1d1s", REFUSED },
    { "0", REFUSED },
    { "on", REFUSED },
    { "[5m]", REFUSED },
    { "{every: 5m}", REFUSED },
};

static void check_row(void **state)
{
    static const struct schema_key keys[] = { { .name = "heartbeat", .read = heartbeat_key_read },
                                              { 0 } };
    const struct row *row = *state;
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *text = arena_printf(&arena, "heartbeat: %s", row->name);
    const struct policy_origin start = { .file = "c.yaml", .line = 1, .column = 1 };
    const struct document_node *root = NULL;
    HostConfig config = HOST_CONFIG__INIT;
    struct error err = { 0 };

    assert_int_equal(document_parse(&arena, &start, text, strlen(text), &root, &err), 0);

    const int result =
        schema_read(&arena, root, keys, &(struct config_draft){ .config = &config }, &err);

    assert_int_equal(result < 0 ? REFUSED : config.heartbeat_ms, row->heartbeat_ms);
    if (result < 0)
        assert_like(err.text, "c.yaml:1:12: ...'heartbeat: 5m', or 'heartbeat: off'");
}

int main(void)
{
    return ROWS_RUN(rows, check_row);
}
