/* agent/daemon/docker/errand.h: one run's dealings with Docker, made as its caller. */
#pragma once
#include "protocol/docker.pb-c.h"
#include "providers/docker/api.h"

struct errand {
    struct arena *arena;
    const DockerJob *job;
    struct docker *docker;
    bool is_dismissed, is_orphaned;
};

void errand_report(const struct errand *errand, DockerReport__Kind kind, const char *text);

/* Fails with -ECANCELED once the supervisor has said to remove the container, or has gone. */
int errand_heed(struct errand *errand, int patience_ms, struct error *err);

/* Pulls the job's image, and reports the progress. */
int errand_pull(struct errand *errand, struct error *err);
