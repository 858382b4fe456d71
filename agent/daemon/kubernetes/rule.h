/* agent/daemon/kubernetes/rule.h: a PicketPolicy as an entry of `containers`. */
#pragma once
#include "base/json.h"
#include "sandbox/config.pb-c.h"

struct arena;

/* Never fails: an object with a mistake gives an entry whose `pod->policy_generation` is 0, and
 * that selects at least the pods that the object was meant to. */
ContainerRule *rule_from_object(struct arena *arena, const cJSON *object);

/* Makes an entry such a one. */
void rule_spoil(struct arena *arena, ContainerRule *rule, const char *problem);
