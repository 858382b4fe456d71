/* agent/cli/policy_expect.c: `picket policy test`. */
#include "agent/cli/answer.h"
#include "agent/cli/commands.h"
#include "agent/cli/options.h"
#include "agent/cli/print.h"
#include "agent/cli/study.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/expectation.h"

enum outcome { OUTCOME_PASSED, OUTCOME_FAILED, OUTCOME_ERROR, OUTCOMES };

static const char *const outcome_names[OUTCOMES] = { "passed", "failed", "error" };

struct result {
    const struct policy_test *test;
    enum outcome outcome;
    struct explanation answer;
    const char *error;
};

static const char *verdict_name(bool allows)
{
    return allows ? "allow" : "deny";
}

static struct result run_test(struct arena *arena, const struct study *study,
                              const struct policy_test *test)
{
    struct result result = { .test = test };
    struct error err;

    if (study_explain(arena, study, test->op, test->target, &result.answer, &err) < 0) {
        result.outcome = OUTCOME_ERROR;
        result.error = arena_strdup(arena, err.text);
    } else if (result.answer.allowed != test->expects_allow) {
        result.outcome = OUTCOME_FAILED;
    }
    return result;
}

static void print_result(struct arena *arena, const struct result *result)
{
    const struct policy_test *test = result->test;
    const char *head = arena_printf(arena, "%s: %s %s", policy_origin_text(arena, &test->origin),
                                    explain_op_names[test->op], test->written);

    if (result->outcome == OUTCOME_ERROR)
        print_line(stdout, "%s: cannot be judged: %s", head, result->error);
    else if (result->outcome == OUTCOME_FAILED)
        print_line(stdout, "%s: expected %s, got %s", head, verdict_name(test->expects_allow),
                   study_describe(arena, &result->answer, test->written));
}

static void add_result(struct arena *arena, cJSON *item, const struct result *result)
{
    const struct policy_test *test = result->test;

    answer_add_text(item, "test", policy_origin_text(arena, &test->origin));
    answer_add_text(item, "op", explain_op_names[test->op]);
    answer_add_text(item, "target", test->written);
    answer_add_text(item, "expect", verdict_name(test->expects_allow));
    answer_add_text(item, "outcome", outcome_names[result->outcome]);
    if (result->outcome == OUTCOME_ERROR) {
        answer_add_text(item, "error", result->error);
        return;
    }
    answer_add_text(item, "verdict", verdict_name(result->answer.allowed));
    answer_add_text(item, "judged", result->answer.judged);
    answer_add_label(item, result->answer.label);
}

static int run_tests(struct arena *arena, const struct options *options, struct study *study)
{
    const struct policy_tests *tests = study->policy.tests;
    SCOPED(json_release) cJSON *object = memory_or_abort(cJSON_CreateObject());
    cJSON *items = cJSON_AddArrayToObject(object, "tests");
    unsigned counts[OUTCOMES] = { 0 };

    for (const struct policy_test *test = tests->items; test < tests->items + tests->count;
         test++) {
        SCOPED(arena_release) struct arena scratch = { 0 };
        struct result result = run_test(&scratch, study, test);

        if (result.outcome == OUTCOME_FAILED && !result.answer.label->reason) {
            study_label_base(arena, study);
            result = run_test(&scratch, study, test);
        }
        counts[result.outcome]++;
        if (options->json)
            add_result(&scratch, answer_add_item(items), &result);
        else
            print_result(&scratch, &result);
    }
    cJSON_AddNumberToObject(object, "passed", counts[OUTCOME_PASSED]);
    cJSON_AddNumberToObject(object, "failed", counts[OUTCOME_FAILED]);
    cJSON_AddNumberToObject(object, "errors", counts[OUTCOME_ERROR]);
    cJSON_AddBoolToObject(object, "only_audits", study->policy.mode == POLICY_MODE_AUDIT);
    if (options->json)
        answer_print(object);
    else
        print_line(stdout, "%s: %u passed, %u failed%s", options->operands.items[0],
                   counts[OUTCOME_PASSED], counts[OUTCOME_FAILED],
                   counts[OUTCOME_ERROR]
                       ? arena_printf(arena, ", %u not judged", counts[OUTCOME_ERROR])
                       : "");
    return counts[OUTCOME_ERROR] ? STATUS_USAGE : counts[OUTCOME_FAILED] ? STATUS_NO : 0;
}

int command_policy_test(struct arena *arena, const struct options *options)
{
    SCOPED(study_close) struct study study = STUDY_CLOSED;
    const char *file = options->operands.items[0];
    struct error err;

    if (study_open(arena, options, &study, &err) < 0)
        return print_failure(STATUS_USAGE, err.text);
    if (study_compile(arena, options, file, &study, &err) < 0)
        return print_policy_failure(STATUS_USAGE, err.text);
    if (!study.policy.tests)
        return print_failure(
            STATUS_USAGE,
            arena_printf(arena,
                         "%s has no tests; add some, such as\n"
                         "  tests: [{op: read, target: ~/.ssh/id_ed25519, expect: deny}]",
                         file));
    study_print_caveats(&study);
    return run_tests(arena, options, &study);
}
