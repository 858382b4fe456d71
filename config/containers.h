/* config/containers.h: the `containers` key of the host's configuration. */
#pragma once
#include "policy/load/schema.h"

enum {
    CONTAINERS_MAX_ENTRIES = 1000,
    CONTAINERS_MAX_POLICY_MIB = 8, /* the policies of all entries together */
};

int containers_read(const struct schema_field *field, struct error *err);
