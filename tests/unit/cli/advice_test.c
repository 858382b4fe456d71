/* tests/unit/cli/advice_test.c: the policy line offered for each denial. */
#include <string.h>

#include "agent/cli/advice.h"
#include "audit/event.h"
#include "base/arena.h"
#include "base/error.h"
#include "policy/pattern.h"
#include "policy/policy.h"
#include "tests/unit/cli/rows.h"

#define DENIAL(KIND, OP, ...)                                                                      \
    {                                                                                              \
        .kind = EVENT_##KIND, .op = (OP), .target = __VA_ARGS__                                    \
    }
#define AWKWARD "/x/*?[a]{b,c}\\$HOME\"#: \n\xe2\x80\xae\xc2\xa0\xc3\xa9'"

enum { PLAIN, NO_FILESYSTEM, EXEC_LISTED };

static struct row {
    const char *name;
    int policy;
    struct audit_event denial;
    const char *line, *note;
} rows[] = {
    { "read in the home", PLAIN, DENIAL(FILE, "read", "/home/a/n.txt"),
      "filesystem: {read_only: [\"~/n.txt\"]}", NULL },
    { "beside the home", PLAIN, DENIAL(FILE, "read", "/home/ab"),
      "filesystem: {read_only: [\"/home/ab\"]}", NULL },
    { "a first section keeps the workspace", NO_FILESYSTEM, DENIAL(FILE, "read", "/x"),
      "filesystem: {read_only: [\"/x\"], read_write: [\"$WORKSPACE\"]}", NULL },
    { "both ends of a rename", NO_FILESYSTEM, DENIAL(FILE, "rename", "/x", .to = "/home/a/w/y"),
      "filesystem: {read_write: [\"$WORKSPACE\", \"/x\", \"$WORKSPACE/y\"]}", NULL },
    { "landlock needs the directory", PLAIN,
      DENIAL(FILE, "rename", "/d/x", .to = "/d/y", .engine = "landlock"),
      "filesystem: {read_write: [\"/d\"]}", "whole directory" },
    { "a precaution", PLAIN, DENIAL(FILE, "write", "/home/a/w/.envrc", .reason = "precaution"),
      "filesystem: {read_write: [\"$WORKSPACE/.envrc\"]}", "host may later run" },
    { "an unlisted program", EXEC_LISTED, DENIAL(EXEC, "exec", "/bin/x", .reason = "exec.allow"),
      "exec: {allow: [\"/bin/x\"]}", NULL },
    { "an unlisted library", EXEC_LISTED, DENIAL(EXEC, "map", "/l.so", .reason = "exec.allow"),
      "exec: {libraries: [\"/l.so\"]}", NULL },
    { "no exec.allow is started", PLAIN, DENIAL(EXEC, "exec", "/opt/x"),
      "filesystem: {read_only: [\"/opt/x\"]}", NULL },
    { "an address", PLAIN, DENIAL(NET, "connect", "[::1]:80"), "network: {allow: [\"[::1]:80\"]}",
      NULL },
    { "a listener", PLAIN, DENIAL(NET, "listen", "[::]:3000"), "network: {listen: [3000]}", NULL },
    { "a name", PLAIN, DENIAL(DNS, "resolve", "a.example"), "network: {allow: [\"a.example\"]}",
      NULL },
    { "blocked", PLAIN, DENIAL(FILE, "read", "/x", .reason = "filesystem.blocked"), NULL, "wins" },
    { "built in", PLAIN, DENIAL(FILE, "write", "/p", .reason = "policy-file"), NULL, "no policy" },
    { "a later reason", PLAIN, DENIAL(FILE, "read", "/x", .reason = "new"), NULL, "the rule" },
    { "privilege", PLAIN, DENIAL(PRIVILEGE, "mount", NULL), NULL, "no policy" },
    { "not UTF-8", PLAIN, DENIAL(FILE, "read", "/\xff"), NULL, "UTF-8" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    const struct advice_context context = { "/home/a", "/home/a/w", row->policy == NO_FILESYSTEM,
                                            row->policy == EXEC_LISTED };
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct advice advice = advice_for(&arena, &context, &row->denial);

    assert_string_equal(advice.line ? advice.line : "", row->line ? row->line : "");
    if (row->note)
        assert_non_null(strstr(advice.note, row->note));
    else
        assert_null(advice.note);
}

static void an_awkward_name_loads_as_itself(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *line = advice_for(&arena, &(struct advice_context){ .workspace = "/w" },
                                  &(struct audit_event)DENIAL(FILE, "read", AWKWARD))
                           .line;
    const char *text = arena_printf(&arena, "base: false\n%s\n", line);
    const struct policy_source source = { "/p.yaml", "/p.yaml", text, strlen(text) };
    const struct policy_request request = { .file = "/p.yaml",
                                            .directory = "/w",
                                            .workspace = "/w",
                                            .from_sources = true,
                                            .sources = &source,
                                            .source_count = 1 };
    const char *prefix, *rest;
    struct policy policy;
    struct error err = { 0 };

    (void)state;
    policy_load(&arena, &request, &policy, &err);
    assert_string_equal(err.text, "");
    pattern_split(&arena, policy.read_only.items[0].pattern, &prefix, &rest);
    assert_string_equal(prefix, AWKWARD);
    assert_string_equal(rest, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(an_awkward_name_loads_as_itself) };

    return ROWS_RUN(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}
