/* protocol/status_json.h: a host's status in JSON, for `picket status` and the heartbeat alike.
 * docs/status.md describes the keys. */
#pragma once
#include <stdbool.h>

#include "base/json.h"
#include "protocol/status.pb-c.h"

/* Adds all but the list of sandboxes. Texts are made safe for a terminal, and an empty one is
 * null. */
void status_json_add_host(cJSON *object, const HostStatus *status);

void status_json_add_sandboxes(cJSON *object, const HostStatus *status);

static inline const char *status_mode_name(bool is_auditing)
{
    return is_auditing ? "audit" : "enforce";
}
