/* tests/unit/policy/load_test.c: the base, the default workspace, flags, origins and limits. */
#include "base/arena.h"
#include "base/error.h"
#include "tests/unit/policy/load_summary.h"
#include "tests/unit/policy/named_rows.h"

static const struct default_row {
    const char *name, *text, *policy_name;
    unsigned workspace_grants, base_grants; /* of /ws and of /dev/null */
} defaults[] = {
    { "no file", NULL, "default", 1, 1 },
    { "empty section", "filesystem: {}", "p", 1, 1 },
    { "empty list", "filesystem: {read_write: []}", "p", 0, 1 },
    { "only blocked", "name: mine\nfilesystem: {blocked: a}", "mine", 0, 1 },
    { "no base", "base: false", "p", 1, 0 },
    { "base by name", "extends: preset:base", "p", 1, 1 },
};

/* The text is `head`, then `piece` `count` times. */
static const struct limit_row {
    const char *name, *head, *piece;
    size_t count;
    const char *outcome;
} limits[] = {
    { "most rules", "exec:\n deny:\n", " - a\n", 10000, "no_run=bare:a ..." },
    { "most rules, and a preset's", "extends: preset:secrets\nexec:\n deny:\n", " - a\n", 10000,
      "blocked=...no_run=bare:a ..." },
    { "too many rules", "exec:\n deny:\n", " - a\n", 10001, "p.yaml:10003:4: ...10000 rules..." },
    { "too many extends", "extends:\n", "- preset:base\n", 257, "p.yaml:258:3: ...256 entries..." },
    { "deep brackets", "", "[", 4000000, "p.yaml:1:33: ...32 levels..." },
    { "deep dashes", "", "- ", 2000000, "p.yaml:1:65: ...32 levels..." },
    { "aliases that double", "x-a:\n- &a [b]\n", "- &a [*a, *a]\n", 99, "...100000 values..." },
    { "tag directives", "", "%TAG !a! b\n", 65, "p.yaml:65:1: ...64 %TAG..." },
    { "long path", "exec:\n deny: ", "/a", 5000, "p.yaml:2:8: ...longer than..." },
    { "long value", "environment:\n set:\n  A: ", "a", 1 << 17, "p.yaml:3:6: ...128 KiB..." },
    { "many braces", "exec:\n deny:\n",
      " - /a/long/way/down/to/where/the/choices/are/{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}\n", 2000,
      "...limit of 16 MiB..." },
    { "not UTF-8", "name: a\n# caf", "\xe9 \n", 1, "p.yaml:2:...save the file as UTF-8..." },
};

static unsigned count_grants(const struct policy *policy, const char *pattern, const char *file)
{
    unsigned count = 0;

    for (size_t i = 0; i < policy->read_write.count; i++) {
        const struct policy_path *path = &policy->read_write.items[i];

        assert_int_equal(path->origin.from_base, strcmp(path->origin.file, "preset:base") == 0);
        count += strcmp(path->pattern, pattern) == 0 && strcmp(path->origin.file, file) == 0;
    }
    return count;
}

static void check_default(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct default_row *row = *state;
    struct policy_request request =
        row->text ? load_summary_text(&arena, row->text) : load_summary_request(NULL);
    struct error err = { 0 };
    struct policy policy;

    request.allow_write = (struct policy_words){ (const char *[]){ "out" }, 1 };
    assert_int_equal(policy_load(&arena, &request, &policy, &err), 0);
    assert_string_equal(policy.name, row->policy_name);
    assert_int_equal(policy.source_count, row->text != NULL);
    assert_int_equal(count_grants(&policy, "/ws", "default"), row->workspace_grants);
    assert_int_equal(count_grants(&policy, "/dev/null", "preset:base"), row->base_grants);
    assert_int_equal(count_grants(&policy, "/cwd/out", "--allow-write"), 1);
}

static void check_limit(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct limit_row *row = *state;
    char *text = arena_alloc(&arena, strlen(row->head) + row->count * strlen(row->piece) + 1);
    char *end = stpcpy(text, row->head);

    for (size_t i = 0; i < row->count; i++)
        end = stpcpy(end, row->piece);

    const struct policy_request request = load_summary_text(&arena, text);
    assert_like(load_summary(&arena, &request), row->outcome);
}

static void flags_are_literal(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct policy_request request = load_summary_request(NULL);

    (void)state;
    request.allow_read = (struct policy_words){ (const char *[]){ "../a*/$HOME/" }, 1 };
    request.allow_net = (struct policy_words){ (const char *[]){ "::1", "unix:s*" }, 2 };
    assert_string_equal(load_summary(&arena, &request), "ro=/a\\*/$HOME net=::1 net=/cwd/s*");
    request.allow_net.items[0] = "a:0";
    assert_like(load_summary(&arena, &request), "--allow-net: '0' is not a port...");
    request.allow_read.items[0] = "";
    assert_like(load_summary(&arena, &request), "--allow-read: the path is empty...");
}

static void rules_know_their_place(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct policy_request request = load_summary_text(&arena, "exec:\n  deny: ~/a");
    struct error err = { .code = EPERM, .text = "no" };
    struct policy policy;

    (void)state;
    assert_int_equal(policy_load(&arena, &request, &policy, &err), 0);

    const struct policy_path *rule = policy.exec_deny.items;
    assert_string_equal(rule->written, "~/a");
    assert_string_equal(policy_origin_text(&arena, &rule->origin), "p.yaml:2");
    assert_string_equal(policy_origin_text(&arena, &policy.read_write.items->origin), "default");
    assert_int_equal(policy_origin_blame(&rule->origin, &err), -EPERM);
    assert_string_equal(err.text, "p.yaml:2:9: no");
}

static void sources_open_no_file(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const struct policy_request request = load_summary_text(&arena, "extends: /dev/null");

    (void)state;
    assert_like(load_summary(&arena, &request), "p.yaml:1:10: ...was not sent...");
}

int main(void)
{
    struct CMUnitTest tests[3 + COUNT_OF(defaults) + COUNT_OF(limits)] = {
        cmocka_unit_test(flags_are_literal),
        cmocka_unit_test(rules_know_their_place),
        cmocka_unit_test(sources_open_no_file),
    };

    NAME_ROWS(tests + 3, defaults, name, check_default);
    NAME_ROWS(tests + 3 + COUNT_OF(defaults), limits, name, check_limit);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
