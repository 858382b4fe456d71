/* config/exporters.h: the `exporters` key of the host's configuration. */
#pragma once
#include "policy/load/schema.h"

enum { EXPORTERS_MAX_ENTRIES = 16 };

int exporters_read(const struct schema_field *field, struct error *err);
