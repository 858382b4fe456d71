/* config/own_files.c: tell whether a path is one that Picket keeps for itself. */
#include "config/own_files.h"

#include <string.h>

#include "base/arena.h"
#include "base/path.h"
#include "base/scope.h"
#include "config/config.h"
#include "sandbox/layout.h"

/* By name, since with PICKET_ROOT these directories are also the home of relative paths. */
static const char *const in_config_dir[] = { CONFIG_FILE_NAME, NULL };
static const char *const in_data_dir[] = { "audit",           "audit.key", "audit.pub",
                                           "checkpoint.json", "exporters", "bundle.state",
                                           "cluster.state",   NULL };
static const char *const in_run_dir[] = { "bpf",         "cgroups",     "ledger",
                                          "picketd.log", "picketd.pid", "picketd.sock",
                                          "sandboxes",   "unlogged",    NULL };

static const char *without_dots(struct arena *arena, const char *path)
{
    char *rest = arena_strdup(arena, path);
    const char *at = "/";

    for (const char *name; (name = strsep(&rest, "/"));) {
        if (strcmp(name, "..") == 0)
            at = path_parent(arena, at);
        else if (name[0] && strcmp(name, ".") != 0)
            at = path_join(arena, at, name);
    }
    return at;
}

static const char *resolved(struct arena *arena, const char *path)
{
    SCOPED(scope_free) char *real = realpath(path, NULL);

    return without_dots(arena, real ?: path);
}

static bool is_among(struct arena *arena, const char *path, const char *directory,
                     const char *const *names)
{
    for (directory = resolved(arena, directory); *names; names++)
        if (path_is_within(path, resolved(arena, path_join(arena, directory, *names))))
            return true;
    return false;
}

bool own_files_include(const struct layout *layout, const char *path)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *plain = without_dots(&arena, path);

    return is_among(&arena, plain, layout->config_dir, in_config_dir) ||
           is_among(&arena, plain, layout->data_dir, in_data_dir) ||
           is_among(&arena, plain, layout->run_dir, in_run_dir);
}
