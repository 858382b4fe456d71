/* config/bundle_key.c: the `bundle` key of the host's configuration. */
#include "config/bundle_key.h"

#include "policy/origin.h"

int bundle_key_read(const struct schema_field *field, struct error *err)
{
    return origin_fail(&field->value->origin, err, "this version of Picket does not support '%s'",
                       field->name);
}
