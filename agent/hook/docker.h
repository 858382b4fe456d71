/* agent/hook/docker.h: what Docker tells of a container. Nothing here inspects one, since dockerd
 * holds its lock while the hook runs. */
#pragma once
#include "providers/docker/api.h"
#include "sandbox/target.pb-c.h"

/* As docker_open(), but gives -ETIMEDOUT sooner. */
int docker_reach(struct arena *arena, const char *host, int patience_s, struct docker **out,
                 struct error *err);

/* Adds the name, labels and images of an entry of the list of containers. `within` is dockerd's
 * data directory, or a path beneath it. A failure says why the images stay unknown. */
int docker_read_summary(struct arena *arena, struct docker *docker, const cJSON *summary,
                        const char *within, Target *target, struct error *err);

/* The same for a container that is starting. */
int docker_tell(struct arena *arena, const char *host, Target *target, struct error *err);
