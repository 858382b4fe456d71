/* exporters/metrics_host.h: the metrics that show what a host runs. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct metrics_policy {
    const char *role, *name, *sha256, *mode, *from;
};

/* The bundle's server, or the cluster. Times are since 1970, or 0. */
struct metrics_source {
    const char *name;
    uint64_t up, applied_s, contact_s, failures;
};

/* Its texts may hold any bytes. No two policies may be alike. */
struct metrics_host {
    const char *version, *engine, *config_sha256;
    const char *bundle_sha256; /* NULL unless the host takes bundles */
    uint64_t bundle_version, container_policy_count, refused_count, unenforceable_count,
        lagging_count;
    bool is_waiting;
    const struct metrics_policy *policies;
    const struct metrics_source *sources;
    size_t policy_count, source_count;
};

void metrics_host_print(const struct metrics_host *host, FILE *out);
