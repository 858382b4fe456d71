/* config/config.h: read the host's configuration, and the policies that it names. */
#pragma once
#include "sandbox/config.pb-c.h"
#include "sandbox/export.pb-c.h"

struct arena;
struct error;
struct layout;

#define CONFIG_FILE_NAME "config.yaml"

/* A missing file is an empty configuration. Messages start "file:line:column: ". */
int config_load(struct arena *arena, const char *config_dir, HostConfig **out, struct error *err);

/* The same, and it reads the tokens and keys that exporters name, which may be root's alone.
 * It uses the layout's three directories. */
int config_load_with_exports(struct arena *arena, const struct layout *layout, HostConfig **out,
                             Exports **out_exports, struct error *err);
