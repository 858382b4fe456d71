/* policy/load/keys.h: the keys of a policy file. Their context is a struct load_file. */
#pragma once
#include "policy/load/schema.h"

extern const struct schema_key keys_of_policy[];

extern const struct schema_key keys_of_filesystem[], keys_of_exec[];
extern const struct schema_key keys_of_network[];
extern const struct schema_key keys_of_environment[];
extern const struct schema_key keys_of_audit[];
extern const struct schema_key keys_of_tools[], keys_of_test[];
extern const struct schema_key keys_of_defaults[], keys_of_rule[], keys_of_condition[];

/* Text that only people read; and the same for a value of any shape. */
schema_reader keys_read_remark, keys_read_comment;

schema_reader keys_read_destinations, keys_read_resource, keys_read_tool_allowlist;
schema_reader keys_read_defaults, keys_read_rules, keys_read_unenforced;

int keys_read_tests(const struct schema_field *field, struct error *err);
