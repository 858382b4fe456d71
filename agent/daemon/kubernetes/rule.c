/* agent/daemon/kubernetes/rule.c: a PicketPolicy as an entry of `containers`. */
#include "agent/daemon/kubernetes/rule.h"

#include <string.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "config/draft.h"
#include "config/named_policy.h"
#include "sandbox/record.h"

/* No such directory exists; a policy's file has to be somewhere. */
#define DIRECTORY "/run/picket/cluster"

enum { MAX_PROBLEM = 1000 };

static const struct verb {
    const char *name;
    bool has_values, is_negated;
} verbs[] = {
    { "In", true, false },
    { "NotIn", true, true },
    { "Exists", false, false },
    { "DoesNotExist", false, true },
};

/* False unless it is absent, or all text. */
static bool read_words(struct arena *arena, const cJSON *array, char ***items, size_t *count)
{
    for (const cJSON *word = array ? array->child : NULL; word; word = word->next) {
        if (!cJSON_IsString(word))
            return false;
        ARENA_APPEND(arena, *items, *count, arena_strdup(arena, word->valuestring));
    }
    return !array || cJSON_IsArray(array);
}

static LabelTest *add_test(struct arena *arena, PodMatch *match, const char *key)
{
    LabelTest *test = RECORD_NEW(arena, LabelTest, label_test);

    test->key = arena_strdup(arena, key);
    ARENA_APPEND(arena, match->tests, match->n_tests, test);
    return test;
}

static bool read_expression(struct arena *arena, const cJSON *expression, PodMatch *match)
{
    LabelTest *test = add_test(arena, match, json_text(expression, "key"));

    if (!test->key[0] ||
        !read_words(arena, json_member(expression, "values"), &test->values, &test->n_values))
        return false;
    for (const struct verb *verb = verbs; verb < verbs + COUNT_OF(verbs); verb++) {
        test->is_negated = verb->is_negated;
        if (strcmp(verb->name, json_text(expression, "operator")) == 0)
            return verb->has_values == (test->n_values > 0);
    }
    return false;
}

static bool read_selector(struct arena *arena, const cJSON *selector, PodMatch *match)
{
    const cJSON *item = NULL;

    cJSON_ArrayForEach(item, json_member(selector, "matchLabels"))
    {
        if (!item->string || !cJSON_IsString(item))
            return false;

        LabelTest *test = add_test(arena, match, item->string);

        ARENA_APPEND(arena, test->values, test->n_values, arena_strdup(arena, item->valuestring));
    }
    cJSON_ArrayForEach(item, json_member(selector, "matchExpressions"))
    {
        if (!read_expression(arena, item, match))
            return false;
    }
    return true;
}

/* The API server refuses these mistakes, unless its definition of the resource is another. */
static int read_selection(struct arena *arena, const cJSON *spec, PodMatch *match,
                          struct error *err)
{
    static const char *const known[] = { "namespaces", "podSelector", "priority", "policy" };

    if (!read_words(arena, json_member(spec, "namespaces"), &match->namespaces,
                    &match->n_namespaces) ||
        match->n_namespaces == 0) {
        ARENA_APPEND(arena, match->namespaces, match->n_namespaces, "*");
        return error_set(err, EINVAL, "spec.namespaces must list at least one name or glob");
    }
    if (!read_selector(arena, json_member(spec, "podSelector"), match)) {
        match->n_tests = 0;
        return error_set(err, EINVAL, "spec.podSelector is no label selector");
    }
    for (const cJSON *field = spec->child; field; field = field->next) {
        size_t i = 0;

        while (i < COUNT_OF(known) && strcmp(known[i], field->string) != 0)
            i++;
        if (i == COUNT_OF(known))
            return error_set(err, ENOTSUP, "this version of Picket does not know spec.%.80s",
                             field->string);
    }
    return 0;
}

static int read_policy(struct arena *arena, const char *text, ContainerRule *rule,
                       struct error *err)
{
    SCOPED(arena_release) struct arena scratch = { 0 };
    const char *file = rule->policy->file;
    const struct policy_source source = { file, path_join(&scratch, DIRECTORY, file), text,
                                          strlen(text) };
    struct config_draft draft = {
        .directory = DIRECTORY, .is_packed = true, .files = &source, .file_count = 1
    };
    const struct document_node name = { .kind = DOCUMENT_TEXT,
                                        .text = file,
                                        .origin = { .file = "spec.policy" } };

    if (!text[0])
        return error_set(err, EINVAL, "spec.policy must be the text of a policy file");
    return named_policy_read(&(struct schema_field){ arena, &draft, "spec.policy", 0, &name },
                             &rule->policy, err);
}

void rule_spoil(struct arena *arena, ContainerRule *rule, const char *problem)
{
    rule->pod->policy_generation = 0;
    rule->pod->problem = arena_printf(arena, "%.*s", MAX_PROBLEM, problem);
    rule->policy->n_sources = 0;
    rule->policy->sha256 = "";
}

ContainerRule *rule_from_object(struct arena *arena, const cJSON *object)
{
    const cJSON *metadata = json_member(object, "metadata"), *spec = json_member(object, "spec");
    ContainerRule *rule = RECORD_NEW(arena, ContainerRule, container_rule);
    PodMatch *match = rule->pod = RECORD_NEW(arena, PodMatch, pod_match);
    struct error err;

    match->name = arena_strdup(arena, json_text(metadata, "name"));
    match->uid = arena_strdup(arena, json_text(metadata, "uid"));
    match->generation = (uint64_t)MIN(MAX(json_number(metadata, "generation"), 1), INT64_MAX);
    match->policy_generation = match->generation;
    rule->origin = arena_printf(arena, "picketpolicy/%s", match->name);
    rule->policy = RECORD_NEW(arena, NamedPolicy, named_policy);
    rule->policy->name = match->name;
    rule->policy->directory = DIRECTORY;
    rule->policy->file = arena_printf(arena, "%s.yaml", rule->origin);
    if (read_selection(arena, spec, match, &err) < 0 ||
        read_policy(arena, json_text(spec, "policy"), rule, &err) < 0)
        rule_spoil(arena, rule, err.text);
    return rule;
}
