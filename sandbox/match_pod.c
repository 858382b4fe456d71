/* sandbox/match_pod.c: whether a PicketPolicy selects a container's pod. */
#include "sandbox/match_pod.h"

#include <fnmatch.h>
#include <string.h>

static bool is_among(const char *word, char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(word, words[i]) == 0)
            return true;
    return false;
}

static const char *namespace_of(const Target *target)
{
    return target->container ? target->container->pod_namespace : "";
}

bool match_pod_is_exempt(const HostConfig *config, const Target *target)
{
    return config->cluster && is_among(namespace_of(target), config->cluster->exempt_namespaces,
                                       config->cluster->n_exempt_namespaces);
}

/* As in Kubernetes, NotIn holds for a pod that lacks the key. */
static bool passes(const Pod *pod, const LabelTest *test)
{
    bool fits = false;

    for (size_t i = 0; i < pod->n_labels; i++)
        if (strcmp(pod->labels[i]->key, test->key) == 0)
            fits = test->n_values == 0 ||
                   is_among(pod->labels[i]->value, test->values, test->n_values);
    return fits != (bool)test->is_negated;
}

enum match_result match_pod(const HostConfig *config, const PodMatch *wanted, const Target *target)
{
    bool is_within = false;

    if (!target->pod || match_pod_is_exempt(config, target))
        return MATCH_NONE;
    if (!namespace_of(target)[0])
        return MATCH_UNSURE;
    for (size_t i = 0; i < wanted->n_namespaces; i++)
        is_within |= fnmatch(wanted->namespaces[i], namespace_of(target), 0) == 0;
    if (!is_within)
        return MATCH_NONE;
    if (wanted->n_tests > 0 && !target->pod->has_labels)
        return MATCH_UNSURE;
    for (size_t i = 0; i < wanted->n_tests; i++)
        if (!passes(target->pod, wanted->tests[i]))
            return MATCH_NONE;
    return MATCH_FOUND;
}

const char *match_awaited(const HostConfig *config, const Target *target)
{
    if (match_pod_is_exempt(config, target))
        return NULL;
    if (config->awaited[0])
        return config->awaited;
    if (target->pod && config->cluster && config->cluster->is_awaited)
        return "this node has not yet had the cluster's list of PicketPolicy objects";
    return NULL;
}
