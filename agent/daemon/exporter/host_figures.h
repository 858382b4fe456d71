/* agent/daemon/exporter/host_figures.h: a host's status, in the terms of its metrics. */
#pragma once
#include "exporters/metrics_host.h"
#include "protocol/status.pb-c.h"

struct arena;

/* It points into `status`. */
struct metrics_host *host_figures_of(struct arena *arena, const HostStatus *status);
