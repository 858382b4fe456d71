/* agent/daemon/kubernetes/policies.c: the cluster's PicketPolicy objects, compiled and in order. */
#include "agent/daemon/kubernetes/policies.h"

#include <string.h>

#include "agent/daemon/kubernetes/rule.h"
#include "base/scope.h"
#include "config/named_policy.h"
#include "sandbox/record.h"

enum { PAGE_SIZE = 50 };

struct policies_entry {
    struct policies_entry *next;
    struct arena arena;
    ContainerRule *rule;
    double priority;
};

static void free_entry(struct policies_entry *entry)
{
    if (entry)
        arena_release(&entry->arena);
    free(entry);
}

static struct policies_entry *take_out(struct policies *policies, const cJSON *object)
{
    const char *name = json_text(json_member(object, "metadata"), "name");
    struct policies_entry **link = &policies->first;

    while (*link && strcmp((*link)->rule->pod->name, name) != 0)
        link = &(*link)->next;
    return *link ? MOVE(*link, (*link)->next) : NULL;
}

static bool precedes(const struct policies_entry *left, const struct policies_entry *right)
{
    return left->priority != right->priority
               ? left->priority > right->priority
               : strcmp(left->rule->pod->name, right->rule->pod->name) < 0;
}

/* Takes over `former`, which saves compiling an object whose spec has not changed. */
static void put(struct policies *policies, const cJSON *object, struct policies_entry *former)
{
    const cJSON *metadata = json_member(object, "metadata");
    struct policies_entry *entry = former, **link = &policies->first;

    if (!former || strcmp(former->rule->pod->uid, json_text(metadata, "uid")) != 0 ||
        (double)former->rule->pod->generation != json_number(metadata, "generation")) {
        free_entry(former);
        entry = memory_or_abort(calloc(1, sizeof(*entry)));
        entry->rule = rule_from_object(&entry->arena, object);
        entry->priority = json_number(json_member(object, "spec"), "priority");
    }
    while (*link && precedes(*link, entry))
        link = &(*link)->next;
    entry->next = MOVE(*link, entry);
}

static void change(void *context, const cJSON *object, bool is_gone)
{
    struct policies *policies = context;

    if (is_gone)
        free_entry(take_out(policies, object));
    else
        put(policies, object, take_out(policies, object));
    policies->has_changed = true;
}

static void replace(void *context, const cJSON *objects)
{
    struct policies *policies = context;
    SCOPED(policies_release) struct policies former = { .first = MOVE(policies->first, NULL) };

    for (const cJSON *object = objects->child; object; object = object->next)
        put(policies, object, take_out(&former, object));
    policies->has_changed = true;
}

/* With no resourceVersion, a server that lags cannot bring back a policy of the past. */
struct mirror_subject policies_subject(struct policies *policies)
{
    return (struct mirror_subject){ .errand = UPLINK_POLICIES,
                                    .path = "/apis/" API_GROUP_VERSION "/picketpolicies?",
                                    .first_page = "",
                                    .page_size = PAGE_SIZE,
                                    .context = policies,
                                    .replace = replace,
                                    .change = change };
}

HostConfig *policies_gather(struct arena *arena, struct policies *policies)
{
    HostConfig *config = RECORD_NEW(arena, HostConfig, host_config);
    size_t room = (size_t)NAMED_POLICY_MAX_MIB << 20;

    for (const struct policies_entry *entry = policies->first; entry; entry = entry->next) {
        ContainerRule *rule = (ContainerRule *)record_copy(arena, &entry->rule->base);
        const size_t size = rule->policy->n_sources ? rule->policy->sources[0]->text.len : 0;

        if (size > room)
            rule_spoil(arena, rule,
                       arena_printf(arena,
                                    "the cluster's policies pass the limit of %d MiB in all; "
                                    "delete or shorten some",
                                    NAMED_POLICY_MAX_MIB));
        else
            room -= size;
        ARENA_APPEND(arena, config->containers, config->n_containers, rule);
    }
    policies->has_changed = false;
    return config;
}

void policies_release(struct policies *policies)
{
    while (policies->first)
        free_entry(MOVE(policies->first, policies->first->next));
}
