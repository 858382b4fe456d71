/* config/named_policy.h: a policy that the host's configuration names. */
#pragma once
#include "policy/load/schema.h"
#include "sandbox/config.pb-c.h"

enum {
    NAMED_POLICY_MAX_MIB = 8,  /* all of one configuration's together */
    NAMED_POLICY_MAX_HOST = 3, /* config.yaml's and a bundle's must fit one table */
};

/* The field's value is a file's name, or a preset's, and its context a struct config_draft. A
 * packed policy must also compile. */
int named_policy_read(const struct schema_field *field, NamedPolicy **out, struct error *err);

/* The key `host_policy`. */
int named_policy_read_hosts(const struct schema_field *field, struct error *err);
