/* policy/load/keys_tests.c: the `tests` key. */
#include "policy/load/keys.h"
#include "policy/origin.h"

int keys_read_tests(const struct schema_field *field, struct error *err)
{
    return origin_fail(&field->value->origin, err,
                       "this version of Picket does not support 'tests'");
}
