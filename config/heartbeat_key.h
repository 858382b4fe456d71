/* config/heartbeat_key.h: the `heartbeat` key of the host's configuration. */
#pragma once
#include "policy/load/schema.h"

int heartbeat_key_read(const struct schema_field *field, struct error *err);
