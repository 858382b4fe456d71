/* config/containers.h: the `containers` key of the host's configuration. */
#pragma once
#include "policy/load/schema.h"
#include "sandbox/config.pb-c.h"

enum {
    CONTAINERS_MAX_ENTRIES = 1000,
    CONTAINERS_MAX_POLICY_MIB = 8, /* the policies of all entries together */
};

/* The context of every schema_field. */
struct config_draft {
    const char *directory;
    HostConfig *config;
    size_t policy_bytes;
};

int containers_read(const struct schema_field *field, struct error *err);
