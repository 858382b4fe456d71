/* tests/unit/agent/kubernetes/rule_test.c: which pods a PicketPolicy selects, mistakes included. */
#include <string.h>

#include "agent/daemon/kubernetes/pods.h"
#include "agent/daemon/kubernetes/rule.h"
#include "sandbox/match_pod.h"
#include "tests/unit/cli/rows.h"

#define GOOD "'policy':'extends: preset:container'"
#define IN_ML "'namespaces':['web','ml*']," GOOD
#define SELECTOR(inside) IN_ML ",'podSelector':{" inside "}"
#define EXPRESSION(inside) SELECTOR("'matchExpressions':[{'key':'k'," inside "}]")

static struct row {
    const char *name, *spec;
    const char *pod_namespace; /* NULL: not a pod's container */
    const char *labels;        /* NULL: unknown */
    enum match_result result;
    const char *problem;
} rows[] = {
    { "a namespace needs no labels", IN_ML, "ml-2", NULL, MATCH_FOUND, "" },
    { "another namespace", IN_ML, "db", NULL, MATCH_NONE, "" },
    { "no pod", "'namespaces':['*']," GOOD, NULL, NULL, MATCH_NONE, "" },
    { "an unknown namespace", IN_ML, "", NULL, MATCH_UNSURE, "" },
    { "an exempt namespace", "'namespaces':['*']," GOOD, "kube-system", "", MATCH_NONE, "" },
    { "an empty selector", SELECTOR(""), "ml", NULL, MATCH_FOUND, "" },
    { "unknown labels", SELECTOR("'matchLabels':{'k':'v'}"), "ml", NULL, MATCH_UNSURE, "" },
    { "unknown labels elsewhere", SELECTOR("'matchLabels':{'k':'v'}"), "db", NULL, MATCH_NONE, "" },
    { "every label", SELECTOR("'matchLabels':{'k':'v','j':''}"), "ml", "'j':'','k':'v'",
      MATCH_FOUND, "" },
    { "one label of two", SELECTOR("'matchLabels':{'k':'v','j':''}"), "ml", "'k':'v'", MATCH_NONE,
      "" },
    { "In", EXPRESSION("'operator':'In','values':['a','b']"), "ml", "'k':'b'", MATCH_FOUND, "" },
    { "NotIn", EXPRESSION("'operator':'NotIn','values':['a']"), "ml", "'k':'a'", MATCH_NONE, "" },
    { "NotIn, with no key", EXPRESSION("'operator':'NotIn','values':['a']"), "ml", "", MATCH_FOUND,
      "" },
    { "Exists", EXPRESSION("'operator':'Exists'"), "ml", "'k':''", MATCH_FOUND, "" },
    { "DoesNotExist", EXPRESSION("'operator':'DoesNotExist'"), "ml", "'k':''", MATCH_NONE, "" },
    { "an unknown operator takes the namespace", EXPRESSION("'operator':'Gt','values':['1']"), "ml",
      "", MATCH_FOUND, "no label selector" },
    { "In with no values", EXPRESSION("'operator':'In'"), "ml", "", MATCH_FOUND,
      "no label selector" },
    { "a number for a label", SELECTOR("'matchLabels':{'k':1}"), "ml", "", MATCH_FOUND,
      "no label selector" },
    { "no namespaces takes them all", GOOD, "db", "", MATCH_FOUND, "spec.namespaces" },
    { "a later version's field", IN_ML ",'nodes':[]", "ml", "", MATCH_FOUND, "spec.nodes" },
    { "no policy", "'namespaces':['ml']", "ml", "", MATCH_FOUND, "spec.policy" },
    { "a mistake in the policy", "'namespaces':['ml'],'policy':'nmae: a'", "ml", "", MATCH_FOUND,
      "picketpolicy/p.yaml:1:1" },
    { "no file of the node's is read", "'namespaces':['ml'],'policy':'extends: /dev/null'", "ml",
      "", MATCH_FOUND, "/dev/null" },
};

static cJSON *parse(char *text)
{
    for (char *at = text; (at = strchr(at, '\''));)
        *at = '"';
    return memory_or_abort(cJSON_Parse(text));
}

static void check_row(void **state)
{
    const struct row *row = *state;
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(json_release)
    cJSON *object = parse(
        arena_printf(&arena, "{'metadata':{'name':'p','generation':3},'spec':{%s}}", row->spec));
    SCOPED(json_release)
    cJSON *pod = parse(arena_printf(&arena, "{'metadata':{'labels':{%s}}}", row->labels ?: ""));
    ContainerRule *rule = rule_from_object(&arena, object);
    ClusterSource source = { .n_exempt_namespaces = 1,
                             .exempt_namespaces = (char *[]){ "kube-system" } };
    const HostConfig config = { .n_containers = 1, .containers = &rule, .cluster = &source };
    const Target target = { .container =
                                &(Container){ .pod_namespace = (char *)row->pod_namespace ?: "" },
                            .pod = row->pod_namespace ? pods_note_of(&arena, pod)->pod : NULL };
    const ContainerRule *found = NULL;

    if (target.pod)
        target.pod->has_labels = row->labels != NULL;
    assert_int_equal(match_container(&config, &target, &found), row->result);
    assert_non_null(strstr(rule->pod->problem, row->problem));
    assert_int_equal(rule->pod->policy_generation, row->problem[0] ? 0 : 3);
    assert_int_equal(rule->policy->n_sources, !row->problem[0]);
}

int main(void)
{
    return ROWS_RUN(rows, check_row);
}
