/* tests/unit/exporters/metrics_host_test.c: the series that show what a host runs. */
#include "exporters/metrics_host.h"

#include "tests/unit/policy/named_rows.h"

static char *text_of(const struct metrics_host *host)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);

    metrics_host_print(host, out);
    fclose(out);
    return text;
}

static void check_a_host_with_a_bundle(void **state)
{
    const struct metrics_policy policy = { "host", "a\"} 1\nb\\\xff", "ab", "audit", "bundle" };
    const struct metrics_source source = { "bundle", .applied_s = 5, .contact_s = 6,
                                           .failures = 3 };
    SCOPED(scope_free)
    char *text = text_of(&(struct metrics_host){
        "1.2", "lsm", "cd", "ef", .bundle_version = 7, .refused_count = 4, .lagging_count = 2,
        .policies = &policy, .policy_count = 1, .sources = &source, .source_count = 1 });

    (void)state;
    assert_like(text,
                "...\npicket_host_info{version=\"1.2\",engine=\"lsm\",config_sha256=\"cd\","
                "bundle_version=\"7\",bundle_sha256=\"ef\"} 1\n"
                "...\npicket_policy_info{role=\"host\",policy=\"a\\\"} 1\\\\x0ab\\\\\\\\xff\","
                "sha256=\"ab\",mode=\"audit\",from=\"bundle\"} 1\n"
                "...\npicket_container_policies_refused 4\n"
                "...\npicket_sandboxes_lagging 2\n...\npicket_waiting 0\n"
                "...\npicket_bundle_version 7\n...\npicket_source_up{source=\"bundle\"} 0\n"
                "...\npicket_source_contact_timestamp_seconds{source=\"bundle\"} 6\n"
                "...\npicket_source_applied_timestamp_seconds{source=\"bundle\"} 5\n"
                "...\npicket_source_failures_total{source=\"bundle\"} 3\n");
}

static void check_a_host_with_none(void **state)
{
    SCOPED(scope_free)
    char *text =
        text_of(&(struct metrics_host){ .version = "1.2", .engine = "", .config_sha256 = "cd" });

    (void)state;
    assert_like(text, "...bundle_version=\"\",bundle_sha256=\"\"} 1\n...\npicket_waiting 0\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(check_a_host_with_a_bundle),
                                        cmocka_unit_test(check_a_host_with_none) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
