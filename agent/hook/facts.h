/* agent/hook/facts.h: copy what an engine says of a container into a Target. JSON that is missing,
 * or of the wrong type, adds nothing. */
#pragma once
#include <stdbool.h>

#include "base/json.h"
#include "sandbox/target.pb-c.h"

struct arena;
struct error;

/* Nothing but the id is known. */
Target *facts_new(struct arena *arena, const char *id);

/* Leaves out the slash that Docker puts first. */
void facts_set_name(struct arena *arena, Target *target, const char *name);

void facts_add_words(struct arena *arena, char ***items, size_t *count, const cJSON *array);

/* Whether `image` is an id, or the start of `image_id`, and so no name. */
bool facts_is_image_id(const char *image, const char *image_id);

/* Adds a name of the image. An id is left out, since it would pass for a name that no glob fits. */
void facts_add_image(struct arena *arena, Target *target, const char *image, const char *image_id);
void facts_add_images(struct arena *arena, Target *target, const cJSON *array);

/* Marks the labels as known, even if there are none. */
void facts_set_labels(struct arena *arena, Target *target, const cJSON *object);

/* A file of JSON, which the caller frees. */
int facts_read(const char *path, cJSON **out, struct error *err);
