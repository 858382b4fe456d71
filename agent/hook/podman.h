/* agent/hook/podman.h: what Podman tells of a container that is starting. Podman holds the
 * container's lock meanwhile, and puts neither name, image nor labels in the bundle. */
#pragma once
#include <stdbool.h>

struct arena;
struct bundle;
struct error;

/* By where the bundle lies, since an image can bring annotations of its own. */
bool podman_made(struct arena *arena, const struct bundle *bundle);

/* Adds the name and the images, from the files of containers/storage. */
int podman_tell(struct arena *arena, const struct bundle *bundle, struct error *err);

/* Adds the labels. It runs Podman, which takes far longer than the rest. */
int podman_tell_labels(struct arena *arena, const struct bundle *bundle, struct error *err);
