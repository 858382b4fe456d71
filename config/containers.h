/* config/containers.h: the `containers` key of the host's configuration. */
#pragma once
#include "policy/load/schema.h"

enum { CONTAINERS_MAX_ENTRIES = 1000 };

int containers_read(const struct schema_field *field, struct error *err);
