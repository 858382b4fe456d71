/* policy/diff/records.c: the allowed actions that a change stops recording. */
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "policy/diff/comparison.h"
#include "policy/diff/example.h"

struct search {
    struct comparison *comparison;
    struct product product; /* PRODUCT_TO is the side that records more */
};

static bool visit(void *context, const struct product_walk *walk,
                  const struct product_verdicts *verdicts)
{
    struct search *search = context;
    struct comparison *comparison = search->comparison;
    struct diff_change change = { .area = DIFF_AUDIT, .what = "audit.paths" };

    if (!table_allows(&verdicts->of[PRODUCT_TO], TABLE_READ) ||
        table_allows(&verdicts->of[PRODUCT_FROM], TABLE_READ) ||
        !comparison_is_first(comparison, DIFF_AUDIT, 0, verdicts->of[PRODUCT_TO].rule[TABLE_READ],
                             0))
        return true;
    change.example =
        example_of_path(comparison->arena, &search->product, comparison->to->site->root_fd,
                        product_key(comparison->arena, walk), 1U << EXPLAIN_WRITE)
            .path;
    comparison_add_values(comparison, change, "recorded", "not recorded");
    return true;
}

static int compare_paths(struct comparison *comparison, struct error *err)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    struct rule_layer everywhere = product_all_paths(&scratch);
    struct search search = {
        comparison,
        { { comparison->to->compiled->watch_table, comparison->from->compiled->watch_table },
          "audit.paths",
          .visit = visit,
          .context = &search },
    };
    struct table *tables = search.product.tables;

    product_add_rule(&scratch, &everywhere, RULE_READ_ONLY, "/", 1);
    if (product_build(&scratch, &everywhere, &tables[PRODUCT_KEYS], err) < 0)
        return error_result(err);
    if (comparison->from->policy->audit_paths.count == 0)
        tables[PRODUCT_TO] = tables[PRODUCT_KEYS];
    return product_walk(&search.product, err);
}

int records_compare(struct comparison *comparison, struct error *err)
{
    static const struct {
        unsigned bit;
        const char *name;
    } kinds[] = {
        { POLICY_AUDIT_EXEC, "exec" },   { POLICY_AUDIT_NET, "net" },   { POLICY_AUDIT_DNS, "dns" },
        { POLICY_AUDIT_WRITE, "write" }, { POLICY_AUDIT_READ, "read" },
    };
    const struct policy *from = comparison->from->policy, *to = comparison->to->policy;

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (from->audit_allowed & ~to->audit_allowed & kinds[i].bit)
            comparison_add_values(
                comparison,
                (struct diff_change){ DIFF_AUDIT, "audit.allowed", .example = kinds[i].name },
                "recorded", "not recorded");
    if (to->audit_paths.count == 0 ||
        !(from->audit_allowed & to->audit_allowed & (POLICY_AUDIT_WRITE | POLICY_AUDIT_READ)))
        return 0;
    return compare_paths(comparison, err);
}
