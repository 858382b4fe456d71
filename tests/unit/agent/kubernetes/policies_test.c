/* tests/unit/agent/kubernetes/policies_test.c: the order of the cluster's policies as they change.
 */
#include "agent/daemon/kubernetes/policies.h"
#include "tests/unit/cli/rows.h"

enum { MAX_STEPS = 4 };

static struct row {
    const char *name;
    struct step {
        char op; /* + adds or changes, - deletes, and = is a list of that one alone */
        const char *name, *uid;
        int generation, priority;
    } steps[MAX_STEPS];
    const char *order;
} rows[] = {
    { "by name", { { '+', "b", "1", 1, 0 }, { '+', "a", "2", 1, 0 } }, "a b " },
    { "by priority",
      { { '+', "a", "1", 1, -1 }, { '+', "b", "2", 1, 0 }, { '+', "c", "3", 1, 9 } },
      "c b a " },
    { "an edit",
      { { '+', "a", "1", 1, 0 }, { '+', "b", "2", 1, 0 }, { '+', "b", "2", 2, 1 } },
      "b a " },
    { "made again",
      { { '+', "a", "1", 1, 0 }, { '+', "b", "2", 1, 0 }, { '+', "b", "3", 1, 1 } },
      "b a " },
    { "deleted",
      { { '+', "a", "1", 1, 0 }, { '-', "a", "1", 1, 0 }, { '-', "z", "9", 1, 0 } },
      "" },
    { "a list drops the rest",
      { { '+', "a", "1", 1, 0 }, { '+', "b", "2", 1, 0 }, { '=', "b", "2", 1, 0 } },
      "b " },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(policies_release) struct policies policies = { 0 };
    const struct mirror_subject subject = policies_subject(&policies);
    const char *order = "";

    for (const struct step *step = row->steps; step->op; step++) {
        SCOPED(json_release)
        cJSON *list = cJSON_Parse(arena_printf(
            &arena,
            "[{\"metadata\":{\"name\":\"%s\",\"uid\":\"%s\",\"generation\":%d},"
            "\"spec\":{\"namespaces\":[\"*\"],\"priority\":%d,\"policy\":\"base: false\"}}]",
            step->name, step->uid, step->generation, step->priority));

        if (step->op == '=')
            subject.replace(subject.context, list);
        else
            subject.change(subject.context, cJSON_GetArrayItem(list, 0), step->op == '-');
    }
    assert_true(policies.has_changed);

    const HostConfig *config = policies_gather(&arena, &policies);

    for (size_t i = 0; i < config->n_containers; i++)
        order = arena_printf(&arena, "%s%s ", order, config->containers[i]->pod->name);
    assert_string_equal(order, row->order);
}

int main(void)
{
    return ROWS_RUN(rows, check_row);
}
