/* config/bundle_key.h: the `bundle` key of the host's configuration. */
#pragma once
#include "policy/load/schema.h"

int bundle_key_read(const struct schema_field *field, struct error *err);

/* A bundle's name, here or in its manifest. */
int bundle_key_read_name(const struct schema_field *field, char **out, struct error *err);
