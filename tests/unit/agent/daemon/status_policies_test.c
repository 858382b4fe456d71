/* tests/unit/agent/daemon/status_policies_test.c: a cluster's policies in a status. */
#include "agent/daemon/status_policies.h"

#include "sandbox/record.h"
#include "tests/unit/policy/named_rows.h"

static HostStatus *status_with(struct arena *arena, PodMatch *pod, char *exempt)
{
    HostStatus *status = RECORD_NEW(arena, HostStatus, host_status);
    HostConfig *local = RECORD_NEW(arena, HostConfig, host_config);
    FleetPart *part = RECORD_NEW(arena, FleetPart, fleet_part);
    ContainerRule *rule = RECORD_NEW(arena, ContainerRule, container_rule);
    const FleetPart *parts[FLEET_SOURCES] = { [FLEET_CLUSTER] = part };
    struct daemon *daemon = ARENA_NEW(arena, struct daemon);

    local->cluster = RECORD_NEW(arena, ClusterSource, cluster_source);
    local->cluster->node = pod->uid;
    ARENA_APPEND(arena, local->cluster->exempt_namespaces, local->cluster->n_exempt_namespaces,
                 exempt);
    rule->pod = pod;
    rule->policy = RECORD_NEW(arena, NamedPolicy, named_policy);
    rule->policy->sha256 = "ab";
    part->config = RECORD_NEW(arena, HostConfig, host_config);
    ARENA_APPEND(arena, part->config->containers, part->config->n_containers, rule);
    daemon->local = local;
    daemon->feeds[FLEET_CLUSTER].part = part;
    daemon->config = fleet_merge(arena, local, parts);
    status_policies_add(arena, daemon, status);
    return status;
}

static void check_clusters_agree_if_they_enforce_the_same(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    PodMatch pod = POD_MATCH__INIT;
    const char *first = status_with(&arena, &pod, "a")->config_sha256;

    (void)state;
    pod.name = pod.uid = pod.problem = "other";
    pod.generation = pod.policy_generation = 2;
    assert_string_equal(status_with(&arena, &pod, "a")->config_sha256, first);
    assert_string_not_equal(status_with(&arena, &pod, "b")->config_sha256, first);
    ARENA_APPEND(&arena, pod.namespaces, pod.n_namespaces, "ml");
    assert_string_not_equal(status_with(&arena, &pod, "a")->config_sha256, first);
}

static void check_a_refused_policy_shows(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    PodMatch pod = POD_MATCH__INIT;

    (void)state;
    assert_int_equal(status_with(&arena, &pod, "a")->refused_count, 0);
    pod.problem = "unknown key";

    const HostStatus *status = status_with(&arena, &pod, "a");

    assert_int_equal(status->refused_count, 1);
    assert_string_equal(status->container_policies[0]->problem, "unknown key");
    assert_string_equal(status->container_policies[0]->from, "cluster");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(check_clusters_agree_if_they_enforce_the_same),
        cmocka_unit_test(check_a_refused_policy_shows),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
