/* config/kubernetes_key.h: the `kubernetes` key of the host's configuration. */
#pragma once
#include "policy/load/schema.h"

int kubernetes_key_read(const struct schema_field *field, struct error *err);
