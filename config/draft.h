/* config/draft.h: the configuration while it is being read, which is every key's context. */
#pragma once
#include <stdbool.h>

#include "sandbox/config.pb-c.h"
#include "sandbox/export.pb-c.h"

struct config_draft {
    const char *directory;
    HostConfig *config;
    Exports *exports;
    bool reads_secrets;
    size_t policy_bytes;
};
