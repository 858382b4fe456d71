/* config/heartbeat_key.c: the `heartbeat` key of the host's configuration. */
#include "config/heartbeat_key.h"

#include "policy/origin.h"

int heartbeat_key_read(const struct schema_field *field, struct error *err)
{
    return origin_fail(&field->value->origin, err, "this version of Picket does not support '%s'",
                       field->name);
}
