/* policy/load/keys_tests.c: the `tests` key. */
#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "policy/expectation.h"
#include "policy/load/keys.h"
#include "policy/load/load.h"
#include "policy/load/path_entry.h"
#include "policy/net_entry.h"
#include "policy/origin.h"
#include "policy/pattern.h"

#define EXAMPLE "{op: read, target: ~/.ssh/id_ed25519, expect: deny}"

enum part { PART_OP, PART_TARGET, PART_EXPECT, PARTS };

/* The context while an entry is read. Its keys may come in any order. */
struct draft_test {
    struct load *load;
    struct schema_field parts[PARTS];
    struct policy_test test;
};

static int keep_part(const struct schema_field *field, struct error *err)
{
    struct draft_test *draft = field->context;

    (void)err;
    draft->parts[field->slot] = *field;
    return 0;
}

const struct schema_key keys_of_test[] = {
    { "op", keep_part, PART_OP, .mistaken = "operation action access" },
    { "target", keep_part, PART_TARGET, .mistaken = "targets path file host program port" },
    { "expect", keep_part, PART_EXPECT, .mistaken = "expected verdict result want" },
    { 0 },
};

static int parse_path(struct expander *expander, const char *text, enum path_entry_form form,
                      const char **out, struct error *err)
{
    struct policy_path path = { 0 };
    const char *rest = NULL;

    if (path_entry_parse(expander, text, PATH_ENTRY_LITERAL, &path, err) < 0 ||
        path_entry_parse(expander, text, form, &path, err) < 0)
        return error_result(err);
    pattern_split(expander->arena,
                  path.is_bare ? arena_printf(expander->arena, "/%s", path.pattern) : path.pattern,
                  out, &rest);
    *out += path.is_bare;
    return 0;
}

static int parse_target(struct expander *expander, struct policy_test *test, struct error *err)
{
    struct policy_net net = { 0 };

    test->target = test->written;
    if (test->op == EXPLAIN_LISTEN)
        return net_entry_parse_listen(expander->arena, test->written, &net, err);
    if (test->op != EXPLAIN_CONNECT)
        return parse_path(expander, test->written,
                          test->op == EXPLAIN_EXEC ? PATH_ENTRY_PROGRAM : PATH_ENTRY_LITERAL,
                          &test->target, err);
    if (net_entry_parse(expander->arena, test->written, &net, err) < 0)
        return error_result(err);
    if (net.kind != POLICY_NET_UNIX)
        return 0;
    if (parse_path(expander, net.name, PATH_ENTRY_LITERAL, &net.name, err) < 0)
        return error_result(err);
    test->target = arena_printf(expander->arena, "unix:%s", net.name);
    return 0;
}

static int read_target(const struct schema_field *entry, struct error *err)
{
    struct draft_test *draft = entry->context;
    struct policy *policy = &draft->load->policy;
    struct policy_test test = draft->test;

    if (schema_expect_entry(entry, err) < 0)
        return error_result(err);
    test.written = entry->value->text;
    test.origin = entry->value->origin;
    if (parse_target(&draft->load->expander, &test, err) < 0)
        return origin_blame(&test.origin, err);
    policy->tests = policy->tests ?: ARENA_NEW(entry->arena, struct policy_tests);
    ARENA_APPEND(entry->arena, policy->tests->items, policy->tests->count, test);
    return 0;
}

static bool is_missing(const struct document_node *value)
{
    return !value || (value->kind == DOCUMENT_LIST && value->count == 0) ||
           (value->kind == DOCUMENT_NULL && strcmp(value->text, "~") != 0);
}

static int read_test(const struct schema_field *entry, struct error *err)
{
    const struct policy_words ops = { (const char **)explain_op_names, EXPLAIN_OPS };
    const struct policy_words verdicts = { (const char *[]){ "allow", "deny" }, 2 };
    struct draft_test draft = { .load = load_of(entry) };
    struct schema_field map = *entry;
    size_t op = 0, verdict = 0;

    if (entry->value->kind != DOCUMENT_MAP)
        return origin_fail(&entry->value->origin, err, "a test is a map; write " EXAMPLE);
    map.context = &draft;
    if (schema_read_entry(&map, keys_of_test, err) < 0)
        return error_result(err);
    for (size_t part = 0; part < PARTS; part++)
        if (is_missing(draft.parts[part].value))
            return origin_fail(&entry->value->origin, err, "this test has no %s; write " EXAMPLE,
                               keys_of_test[part].name);
    if (schema_choose(&draft.parts[PART_OP], &ops, &op, err) < 0 ||
        schema_choose(&draft.parts[PART_EXPECT], &verdicts, &verdict, err) < 0)
        return error_result(err);
    draft.test = (struct policy_test){ .op = (enum explain_op)op, .expects_allow = verdict == 0 };
    return schema_each(&draft.parts[PART_TARGET], read_target, err);
}

int keys_read_tests(const struct schema_field *field, struct error *err)
{
    return schema_each(field, read_test, err);
}
