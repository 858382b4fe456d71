/* config/config.h: read the host's configuration, and the policies that it names. */
#pragma once
#include "sandbox/config.pb-c.h"

struct arena;
struct error;

#define CONFIG_FILE_NAME "config.yaml"

/* A missing file is an empty configuration. Messages start "file:line:column: ". */
int config_load(struct arena *arena, const char *config_dir, HostConfig **out, struct error *err);
