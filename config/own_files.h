/* config/own_files.h: tell whether a path is one that Picket keeps for itself. */
#pragma once
#include <stdbool.h>

struct layout;

/* `path` is absolute, and need not exist. Links in it are not followed, since the file exporter
 * refuses them. */
bool own_files_include(const struct layout *layout, const char *path);
