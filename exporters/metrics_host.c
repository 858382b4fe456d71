/* exporters/metrics_host.c: the metrics that show what a host runs. */
#include "exporters/metrics_host.h"

#include <inttypes.h>
#include <stddef.h>

#include "base/scope.h"
#include "exporters/metrics_text.h"

#define AT(member) offsetof(struct metrics_source, member)

static const struct family {
    const char *name, *type, *help;
    size_t offset;
} source_families[] = {
    { "picket_source_up", "gauge", "0 if the latest exchange with the source failed.", AT(up) },
    { "picket_source_contact_timestamp_seconds", "gauge",
      "When an exchange last went well, or 0 if none has.", AT(contact_s) },
    { "picket_source_applied_timestamp_seconds", "gauge",
      "When what is in force from the source was applied, or 0 if nothing is.", AT(applied_s) },
    { "picket_source_failures_total", "counter", "Exchanges that failed.", AT(failures) },
};

static void print_info(const struct metrics_host *host, FILE *out)
{
    char version[sizeof("18446744073709551615")] = "";

    if (host->bundle_version > 0)
        snprintf(version, sizeof(version), "%" PRIu64, host->bundle_version);
    metrics_text_family(out, "picket_host_info", "gauge", "What this host runs.");
    metrics_text_series(out, "picket_host_info",
                        (const char *[]){ "version", host->version, "engine", host->engine,
                                          "config_sha256", host->config_sha256, "bundle_version",
                                          version, "bundle_sha256", host->bundle_sha256 ?: "",
                                          NULL },
                        1);
}

static void print_policies(const struct metrics_host *host, FILE *out)
{
    if (host->policy_count > 0)
        metrics_text_family(out, "picket_policy_info", "gauge",
                            "A host policy, or a policy for containers.");
    for (size_t i = 0; i < host->policy_count; i++) {
        const struct metrics_policy *policy = &host->policies[i];

        metrics_text_series(out, "picket_policy_info",
                            (const char *[]){ "role", policy->role, "policy", policy->name,
                                              "sha256", policy->sha256, "mode", policy->mode,
                                              "from", policy->from, NULL },
                            1);
    }
}

static void print_sources(const struct metrics_host *host, const struct family *family, FILE *out)
{
    metrics_text_family(out, family->name, family->type, family->help);
    for (size_t i = 0; i < host->source_count; i++) {
        const struct metrics_source *source = &host->sources[i];

        metrics_text_series(out, family->name, (const char *[]){ "source", source->name, NULL },
                            *(const uint64_t *)((const char *)source + family->offset));
    }
}

void metrics_host_print(const struct metrics_host *host, FILE *out)
{
    print_info(host, out);
    print_policies(host, out);
    metrics_text_single(out, "picket_container_policies", "gauge",
                        "Policies for containers, whether or not picket_policy_info lists them.",
                        host->container_policy_count);
    metrics_text_single(out, "picket_container_policies_refused", "gauge",
                        "Policies of the cluster whose latest text was refused.",
                        host->refused_count);
    metrics_text_single(out, "picket_host_policies_unenforceable", "gauge",
                        "Host policies that need the lsm engine, which does not work here.",
                        host->unenforceable_count);
    metrics_text_single(out, "picket_sandboxes_lagging", "gauge",
                        "Live sandboxes that are behind the configuration in force.",
                        host->lagging_count);
    metrics_text_single(out, "picket_waiting", "gauge",
                        "1 while nothing may start, for want of the host's policy.",
                        host->is_waiting);
    if (host->bundle_sha256)
        metrics_text_single(out, "picket_bundle_version", "gauge",
                            "The version of the bundle in force, or 0 if none has come.",
                            host->bundle_version);
    for (size_t i = 0; host->source_count > 0 && i < COUNT_OF(source_families); i++)
        print_sources(host, &source_families[i], out);
}
