/* tests/unit/cli/status_test.c: the status of a host in trouble, as text and as JSON. */
#include "agent/cli/status_text.h"
#include "base/arena.h"
#include "base/clock.h"
#include "protocol/status_json.h"
#include "sandbox/record.h"
#include "tests/unit/policy/named_rows.h"

#define AT_S(seconds) ((uint64_t)(seconds)*CLOCK_NS_PER_S)

enum { NOW_S = 1000000 };

static SandboxStatus *lagging_pod(struct arena *arena)
{
    static char *hashes[] = { "aaaaaaaaaaaa0", "bbbbbbbbbbbb0" };
    SandboxStatus *sandbox = RECORD_NEW(arena, SandboxStatus, sandbox_status);

    sandbox->id = "0123";
    sandbox->container = RECORD_NEW(arena, Container, container);
    sandbox->container->id = "cccccccccccc0";
    sandbox->container->pod = "web\n0";
    sandbox->container->pod_namespace = "shop\xff";
    sandbox->policy = "p";
    sandbox->policy_sha256 = "dddddddddddd0";
    sandbox->host_sha256 = hashes;
    sandbox->n_host_sha256 = COUNT_OF(hashes);
    sandbox->engine = "landlock";
    sandbox->lag = "its rules are fixed";
    return sandbox;
}

static HostStatus *troubled_host(struct arena *arena)
{
    HostStatus *status = RECORD_NEW(arena, HostStatus, host_status);
    PolicyStatus *policy = RECORD_NEW(arena, PolicyStatus, policy_status);

    status->host = "box";
    status->version = "1.2";
    status->config_sha256 = "eeeeeeeeeeee0";
    status->bundle = RECORD_NEW(arena, FeedStatus, feed_status);
    status->bundle->version = UINT64_C(9007199254740991);
    status->bundle->sha256 = "ffffffffffff0";
    status->bundle->source = "https://a.example";
    status->bundle->applied_ns = AT_S(NOW_S - 3 * 3600);
    status->bundle->contact_ns = AT_S(NOW_S - 119);
    status->bundle->failure_count = 2;
    status->bundle->problem = "HTTP \x1b[2J";
    status->cluster = RECORD_NEW(arena, FeedStatus, feed_status);
    policy->name = "next";
    policy->sha256 = "bbbbbbbbbbbb0";
    policy->is_staged = true;
    policy->from = "bundle";
    ARENA_APPEND(arena, status->host_policies, status->n_host_policies, policy);
    policy = RECORD_NEW(arena, PolicyStatus, policy_status);
    policy->name = "agents";
    policy->problem = "unknown key";
    ARENA_APPEND(arena, status->container_policies, status->n_container_policies, policy);
    ARENA_APPEND(arena, status->sandboxes, status->n_sandboxes, lagging_pod(arena));
    return status;
}

static void check_text(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(scope_free) char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);

    (void)state;
    status_text_print(out, troubled_host(&arena), AT_S(NOW_S), true);
    fclose(out);
    assert_string_equal(
        text, "Host        box\n"
              "Picket      1.2\n"
              "Engine      NONE: no sandbox can start; picket doctor says why\n"
              "Config      eeeeeeeeeeee\n"
              "Bundle      ffffffffffff version 9007199254740991, applied 3h ago\n"
              "            from https://a.example\n"
              "            last good contact 119s ago; 2 failures\n"
              "            PROBLEM: HTTP \\x1b[2J\n"
              "Cluster     nothing has come yet\n"
              "            no good contact since picketd started\n"
              "Host policy bbbbbbbbbbbb next: staged in audit mode, from the bundle\n"
              "Containers  agents: not in force, so its pods cannot start\n"
              "              LATEST TEXT REFUSED: unknown key\n"
              "Sandboxes   0123, uid 0, container cccccccccccc, pod shop\\xff/web\\x0a0\n"
              "              dddddddddddd p: enforced by landlock; under host policy aaaaaaaaaaaa, "
              "bbbbbbbbbbbb\n"
              "              LAGGING: its rules are fixed\n");
}

static void check_json(void **state)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(json_release) cJSON *object = cJSON_CreateObject();

    (void)state;
    status_json_add_host(object, troubled_host(&arena));
    status_json_add_sandboxes(object, troubled_host(&arena));

    SCOPED(scope_free) char *json = cJSON_PrintUnformatted(object);

    assert_like(json, "...\"engine\":null,...\"bundle\":{\"version\":9007199254740991,"
                      "...\"applied\":\"1970-01-12T10:46:40Z\",...\"failures\":2,"
                      "\"problem\":\"HTTP \\\\x1b[2J\"},"
                      "\"cluster\":{\"source\":null,\"applied\":null,\"contact\":null,"
                      "...\"mode\":\"audit\",\"from\":\"bundle\",\"problem\":null}],"
                      "...\"pod\":\"web\\\\x0a0\",\"namespace\":\"shop\\\\xff\","
                      "...\"lag\":\"its rules are fixed\"}]}");
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(check_text),
                                        cmocka_unit_test(check_json) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
