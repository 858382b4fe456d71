/* tests/unit/policy/diff_test.c: what a change opens, by examples and against policy_explain(). */
#include <fcntl.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/error.h"
#include "policy/diff.h"
#include "tests/unit/policy/load_summary.h"
#include "tests/unit/policy/named_rows.h"

enum { ROUNDS = 150, MAX_RULES = 6 };

#define FILES(rules) "filesystem: {read_write: /ws, " rules "}"
#define RULE(name, test, value, action)                                                            \
    "{name: " name ", condition: {field: code, operator: " test ", value: " value                  \
    "}, action: " action "}"

/* A "?" follows what is uncertain. */
static const struct row {
    const char *name, *old, *new, *opened, *closed;
} rows[] = {
    { "order and spelling", FILES("read_only: [/a/b, /a/c/]"), FILES("read_only: ['/a/{c,b}/**']"),
      "", "" },
    { "a rule that adds nothing", FILES("read_only: /a"), FILES("read_only: [/a, /a/b]"), "", "" },
    { "a grant", FILES("read_only: /a/b"), FILES("read_only: /a"), "read, exec /a", "" },
    { "a wider glob", FILES("read_only: '/a/*.c'"), FILES("read_only: '/a/*.[ch]'"),
      "read, exec /a/example.h", "" },
    { "an exception", FILES("blocked: '**/.env*'"),
      FILES("blocked: {path: '**/.env*', except: '**/.env.example'}"),
      "read, write, exec /ws/.env.example", "" },
    { "a grant that a block cancels", FILES("blocked: /a"), FILES("blocked: /a, read_only: /a/b"),
      "", "" },
    { "a deeper rule", "", FILES("read_only: /ws/deploy"), "", "write /ws/deploy" },
    { "a wider block of addresses", "network: {allow: 10.1.0.0/16:5432}",
      "network: {allow: 10.0.0.0/15:5432}", "connect 10.0.0.1:5432", "" },
    { "two halves", "network: {allow: [10.0.0.0/9, 10.128.0.0/9]}", "network: {allow: 10.0.0.0/8}",
      "", "" },
    { "one more port", "network: {allow: a.test:1-99}", "network: {allow: a.test:1-100}",
      "connect a.test:100", "" },
    { "a wildcard leaves its domain out", "network: {allow: a.test:443}",
      "network: {allow: '*.a.test:443'}", "connect www.a.test:443", "connect a.test:443" },
    { "a deny that aliases could meet", "network: {allow: a.test:443, deny: b.test}",
      "network: {allow: a.test:443}", "connect b.test:443?", "" },
    { "a listener", "", "network: {listen: 3000}", "listen 3000", "" },
    { "a variable", "environment: {pass: AWS_REGION}", "environment: {pass: 'AWS_*'}",
      "pass AWS_EXAMPLE", "" },
    { "a denied variable", "environment: {deny: 'A*'}", "environment: {deny: 'A*', pass: 'AB*'}",
      "", "" },
    { "a value is not shown", "environment: {set: {A: x}}", "environment: {set: {A: y}}", "set A",
      "" },
    { "tools", "tools: {allow: 'read_*'}", "tools: {allow: 'read_*', deny: read_media}", "",
      "call read_media" },
    { "audit mode", "", "mode: audit", "mode", "" },
    { "a shortfall", "", "accept_weaker: blocked-globs", "accept_weaker blocked-globs", "" },
    { "limits", "resources: {memory: 1g}", "resources: {memory: 2g, pids: 9}", "resources.memory",
      "resources.pids" },
    { "the same limit", "resources: {memory: 0.5g}", "resources: {memory: 512Mi}", "", "" },
    { "less is recorded", "", "audit: {allowed: [exec, net, dns]}", "audit.allowed write", "" },
    { "a rule goes", "rules: [" RULE("a", "contains", "push", "deny") "]", "",
      "request {\"code\":\"push\"}", "" },
    { "a rule is renamed", "rules: [" RULE("a", "contains", "push", "deny") "]",
      "rules: [" RULE("b", "contains", "push", "block") "]", "", "" },
};

struct side {
    struct policy policy;
    struct compile_site site;
    struct compiled_policy compiled;
};

static char root[] = "/tmp/picket-diff-XXXXXX";
static int root_fd = -1;

static struct diff_side compile(struct arena *arena, const char *text)
{
    const struct policy_request request = load_summary_text(arena, text);
    struct side *side = ARENA_NEW(arena, struct side);
    struct error err;

    side->site = (struct compile_site){ root_fd,
                                        request.workspace,
                                        request.workspace,
                                        request.environment,
                                        .assumes_present = true,
                                        .inside_dir = "/inside" };
    if (policy_load(arena, &request, &side->policy, &err) < 0 ||
        policy_compile(arena, &side->policy, &side->site, &side->compiled, &err) < 0)
        fail_msg("%s\n%s", text, err.text);
    return (struct diff_side){ &side->policy, &side->site, &side->compiled };
}

static struct diff compare(struct arena *arena, struct diff_side old, struct diff_side new)
{
    struct diff diff = { 0 };
    struct error err;

    if (policy_diff(arena, &old, &new, &diff, &err) < 0)
        fail_msg("%s", err.text);
    return diff;
}

static const char *summary(struct arena *arena, struct diff_changes changes)
{
    const char *text = "";

    for (const struct diff_change *at = changes.items; at < changes.items + changes.count; at++)
        text = arena_printf(arena, "%s%s%s%s%s%s", text, text[0] ? "; " : "", at->what,
                            at->example ? " " : "", at->example ?: "", at->is_uncertain ? "?" : "");
    return text;
}

static void check_row(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct row *row = *state;
    const struct diff diff = compare(&arena, compile(&arena, row->old), compile(&arena, row->new));

    assert_like(summary(&arena, diff.opened), row->opened);
    assert_like(summary(&arena, diff.closed), row->closed);
}

static const char *const paths[] = { "/a",   "/a/b", "/a/*",    "/a/*.k", "/a/b/c", "/b",
                                     "**/b", "/*/b", "/a/**/c", "**/*.k", "/a/?",   "/{a,b}/c" };
static const char *const hosts[] = { "10.0.0.0/8",     "10.1.0.0/16:80", "10.1.2.3:80-90",
                                     "*:80",           "a.test",         "*.a.test:80",
                                     "b.a.test:80-90", "[fd00::]/8:90" };
static const char *const names[] = { "a", "b", "c", "z.k", "zz" };
static const char *const endpoints[] = { "10.0.0.9",  "10.1.0.9",  "10.1.2.3",
                                         "192.0.2.9", "[fd00::9]", "a.test",
                                         "b.a.test",  "c.a.test",  "z.test" };

#define PICK(words) (words)[rand_r(seed) % COUNT_OF(words)]

enum list { READ_ONLY, READ_WRITE, BLOCKED, PROGRAMS, NO_PROGRAMS, ALLOW, DENY, LISTS };

struct random_rule {
    enum list list;
    const char *text;
};

static struct random_rule random_rule(struct arena *arena, unsigned *seed)
{
    const enum list list = rand_r(seed) % LISTS;
    const char *text = arena_printf(arena, "'%s'", list >= ALLOW ? PICK(hosts) : PICK(paths));

    if (list == BLOCKED && rand_r(seed) % 2)
        text = arena_printf(arena, "{path: %s, except: '%s'}", text, PICK(paths));
    return (struct random_rule){ list, text };
}

static const char *policy_text(struct arena *arena, const struct random_rule *rules)
{
    const char *lists[LISTS] = { "", "", "", "", "", "", "" };

    for (const struct random_rule *rule = rules; rule < rules + MAX_RULES; rule++)
        lists[rule->list] = arena_printf(arena, "%s%s, ", lists[rule->list], rule->text);
    return arena_printf(arena,
                        "base: false\nfilesystem: {read_only: [%s], read_write: [%s], blocked: "
                        "[%s]}\nexec: {allow: [%s/sh], deny: [%s]}\nnetwork: {allow: [%s], deny: "
                        "[%s]}",
                        lists[READ_ONLY], lists[READ_WRITE], lists[BLOCKED], lists[PROGRAMS],
                        lists[NO_PROGRAMS], lists[ALLOW], lists[DENY]);
}

static bool opens(const struct diff_side sides[2], enum explain_op op, const char *target)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct explanation answers[2] = { 0 };
    struct error err;

    for (size_t i = 0; i < 2; i++)
        if (policy_explain(&arena, sides[i].compiled, sides[i].site, op, target, &answers[i],
                           &err) < 0)
            fail_msg("%s: %s", target, err.text);
    return !answers[0].allowed && answers[1].allowed;
}

/* A bit for each operation that is opened at `path`, or up to `depth` names beneath it. */
static unsigned search_paths(struct arena *arena, const struct diff_side sides[2], const char *path,
                             unsigned depth)
{
    unsigned ops = 0;

    for (enum explain_op op = 0; path[0] && op <= EXPLAIN_EXEC; op++)
        ops |= (unsigned)opens(sides, op, path) << op;
    for (size_t i = 0; depth > 0 && i < COUNT_OF(names); i++)
        ops |= search_paths(arena, sides, arena_printf(arena, "%s/%s", path, names[i]), depth - 1);
    return ops;
}

static unsigned search(struct arena *arena, const struct diff_side sides[2])
{
    static const unsigned ports[] = { 79, 80, 81, 90, 91 };
    unsigned ops = search_paths(arena, sides, "", 3);

    for (size_t i = 0; i < COUNT_OF(endpoints); i++)
        for (size_t j = 0; j < COUNT_OF(ports); j++)
            if (opens(sides, EXPLAIN_CONNECT, arena_printf(arena, "%s:%u", endpoints[i], ports[j])))
                ops |= 1U << EXPLAIN_CONNECT;
    return ops;
}

/* Each example is real, and each operation that a search finds opened has one. */
static bool holds(struct arena *arena, const struct diff_side sides[2], struct diff_changes changes)
{
    unsigned shown = 0;

    for (const struct diff_change *at = changes.items; at < changes.items + changes.count; at++) {
        for (enum explain_op op = 0; op < EXPLAIN_OPS; op++)
            if (at->ops & 1U << op && !opens(sides, op, at->example))
                return false;
        shown |= at->ops;
    }
    return !(search(arena, sides) & ~shown);
}

static void test_random_changes(void **state)
{
    size_t opening_count = 0;

    (void)state;
    for (unsigned round = 0, seed = 1; round < ROUNDS; round++) {
        SCOPED(arena_release) struct arena arena = { 0 };
        struct random_rule rules[MAX_RULES + 1];

        for (size_t i = 0; i < COUNT_OF(rules); i++)
            rules[i] = random_rule(&arena, &seed);

        const char *texts[] = { policy_text(&arena, rules), policy_text(&arena, rules + 1) };
        const struct diff_side old = compile(&arena, texts[0]), new = compile(&arena, texts[1]);
        const struct diff diff = compare(&arena, old, new);

        opening_count += diff.opened.count > 0;
        if (!holds(&arena, (struct diff_side[]){ old, new }, diff.opened) ||
            !holds(&arena, (struct diff_side[]){ new, old }, diff.closed))
            fail_msg("%s\n\n%s\n\nopens %s\ncloses %s", texts[0], texts[1],
                     summary(&arena, diff.opened), summary(&arena, diff.closed));
    }
    assert_in_range(opening_count, ROUNDS / 4, ROUNDS - ROUNDS / 4);
}

static int make_root(void **state)
{
    (void)state;
    root_fd = mkdtemp(root) ? open(root, O_PATH) : -1;
    return root_fd < 0;
}

static int remove_root(void **state)
{
    (void)state;
    return close(root_fd) || rmdir(root);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(rows) + 1] = { [COUNT_OF(rows)] =
                                                        cmocka_unit_test(test_random_changes) };

    NAME_ROWS(tests, rows, name, check_row);
    return cmocka_run_group_tests(tests, make_root, remove_root);
}
