/* exporters/ocsf_objects.h: the objects in an OCSF event: who acted, where, and on what. */
#pragma once
#include "base/json.h"

struct arena;

/* As a policy's `type`. */
#define OCSF_HOST_POLICY "Host policy"

/* Leaves out an empty text. */
void ocsf_put(cJSON *object, const char *key, const char *text);

void ocsf_add_device(cJSON *ocsf, const cJSON *event);

/* Each adds what its class requires, whatever `event` lacks. */
typedef void ocsf_adder(struct arena *arena, cJSON *ocsf, const cJSON *event);
ocsf_adder ocsf_add_actor, ocsf_add_file, ocsf_add_launch, ocsf_add_process, ocsf_add_connection,
    ocsf_add_query;
