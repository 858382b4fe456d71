/* sandbox/fleet.h: what bundles and Kubernetes add to the host's configuration. */
#pragma once
#include <stdbool.h>

#include "sandbox/config.pb-c.h"

struct arena;
struct error;

/* In the order in which their `containers` are tried. config.yaml's come last. */
enum fleet_source { FLEET_CLUSTER, FLEET_BUNDLE, FLEET_SOURCES };

bool fleet_is_configured(const HostConfig *local, enum fleet_source source);

/* Outlasts a power failure. Every user may read the file. */
int fleet_save(const char *data_dir, enum fleet_source source, const FleetPart *part,
               struct error *err);

/* `*out` is NULL if none has been saved. */
int fleet_load(struct arena *arena, const char *data_dir, enum fleet_source source,
               const FleetPart **out, struct error *err);

/* The configuration in force, which points into its arguments. A part may be NULL, and counts only
 * if `local` names its source. */
HostConfig *fleet_merge(struct arena *arena, const HostConfig *local,
                        const FleetPart *const parts[FLEET_SOURCES]);

/* The same from the saved parts, for whoever has no picketd to ask. */
int fleet_recall(struct arena *arena, const char *data_dir, const HostConfig *local,
                 HostConfig **out, struct error *err);
