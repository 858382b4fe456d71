/* tests/unit/audit/sentence_test.c: how an event's line reads. */
#include "audit/sentence.h"

#include "base/arena.h"
#include "tests/unit/cli/rows.h"

#define LIFECYCLE(name) .kind = EVENT_LIFECYCLE, .op = (name)

static struct row {
    const char *name;
    struct audit_event event;
    const char *text; /* after the time and the sandbox */
} rows[] = {
    { "the host policy is the cause",
      { .op = "read",
        .verdict = EVENT_DENIED,
        .target = "/a",
        .rule = "h.yaml:2",
        .reason = "filesystem.blocked",
        .host_policy = "corp" },
      "denied read /a; because of the host policy corp; rule h.yaml:2; filesystem.blocked\n" },
    { "a pod",
      { .op = "read",
        .verdict = EVENT_DENIED,
        .container = { "c1", "app" },
        .pod = "web-0",
        .pod_namespace = "shop" },
      "denied read; container app; pod shop/web-0\n" },
    { "a hostile pod", { LIFECYCLE("start"), .pod = "a\n\x1b" }, "start; pod a\\x0a\\x1b\n" },
    { "a bundle",
      { LIFECYCLE("bundle-refused"), .reason = "version", .bundle_version = 7,
        .detail = "it is older" },
      "bundle-refused; reason version; bundle version 7; it is older\n" },
    { "a heartbeat",
      { LIFECYCLE("heartbeat"), .reason = "start", .detail = "Picket", .heartbeat = "{\"a\":1}" },
      "heartbeat; start; Picket\n" },
};

static void check_row(void **state)
{
    static const char origin[] = "1970-01-01T00:00:00Z -            ";
    const struct row *row = *state;
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(scope_free) char *line = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&line, &size);

    sentence_print(out, &(struct sentence_style){ 0 }, &row->event);
    fclose(out);
    assert_string_equal(line, arena_printf(&arena, "%s%s", origin, row->text));
}

int main(void)
{
    return ROWS_RUN(rows, check_row);
}
