/* policy/load/keys_tests.h: the keys of one entry of `tests`. */
#pragma once
#include "policy/load/schema.h"

extern const struct schema_key keys_of_test[];
