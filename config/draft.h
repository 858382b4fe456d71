/* config/draft.h: the configuration while it is being read, which is every key's context. */
#pragma once
#include <stdbool.h>

#include "sandbox/config.pb-c.h"
#include "sandbox/export.pb-c.h"

struct config_draft {
    const char *directory;
    HostConfig *config;
    Exports *exports;
    const struct layout *layout; /* NULL unless the files that exporters name are looked at */
    size_t policy_bytes;

    /* With `is_packed`, policies come from these texts, and no file is opened. */
    bool is_packed;
    const struct policy_source *files;
    size_t file_count;
};
