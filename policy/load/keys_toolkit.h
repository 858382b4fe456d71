/* policy/load/keys_toolkit.h: what the readers of the Agent Governance Toolkit's keys share. */
#pragma once
#include "policy/load/schema.h"
#include "policy/screen/rules.h"

/* The rules of the file that is being read. */
struct screen_file *toolkit_file(const struct schema_field *field);

/* As schema_read_entry(), but keys that start with "x-" are comments. */
int toolkit_read_map(const struct schema_field *field, const struct schema_key *keys,
                     struct error *err);

int toolkit_read_action(const struct schema_field *field, enum screen_action *out,
                        struct error *err);

/* A finite number, in quotes or not. */
int toolkit_read_number(const struct schema_field *field, struct value **out, struct error *err);
