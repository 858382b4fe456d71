/* policy/load/keys.h: the keys of a policy file. Their context is a struct load_file. */
#pragma once
#include "policy/load/schema.h"

extern const struct schema_key keys_of_policy[];

extern const struct schema_key keys_of_filesystem[], keys_of_exec[];
extern const struct schema_key keys_of_network[];
extern const struct schema_key keys_of_environment[];
extern const struct schema_key keys_of_audit[];

int keys_read_tests(const struct schema_field *field, struct error *err);
