/* sandbox/fleet.c: what bundles and Kubernetes add to the host's configuration. */
#include "sandbox/fleet.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "sandbox/record.h"

enum { PART_MODE = 0644 };

static const char *const file_names[FLEET_SOURCES] = {
    [FLEET_CLUSTER] = "cluster.state", [FLEET_BUNDLE] = "bundle.state"
};

bool fleet_is_configured(const HostConfig *local, enum fleet_source source)
{
    return source == FLEET_BUNDLE ? local->bundle != NULL : local->cluster != NULL;
}

int fleet_save(const char *data_dir, enum fleet_source source, const FleetPart *part,
               struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *path = path_join(&arena, data_dir, file_names[source]);
    const char *next = arena_printf(&arena, "%s.next", path);
    FleetPart stamped = *part;

    stamped.format = RECORD_VERSION;
    if (record_save(AT_FDCWD, next, &stamped.base, err) < 0)
        return error_result(err);

    SCOPED(scope_close) const int fd = open(next, O_RDONLY | O_CLOEXEC);
    SCOPED(scope_close) const int dir_fd = open(data_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0 || fchmod(fd, PART_MODE) < 0 || fsync(fd) < 0 || rename(next, path) < 0)
        return error_set(err, errno, "cannot save %s: %m", path);
    fsync(dir_fd);
    return 0;
}

int fleet_load(struct arena *arena, const char *data_dir, enum fleet_source source,
               const FleetPart **out, struct error *err)
{
    const char *path = path_join(arena, data_dir, file_names[source]);
    ProtobufCMessage *part = NULL;
    const int result = record_load(arena, AT_FDCWD, path, &fleet_part__descriptor, &part, err);

    if (result < 0 && result != -ENOENT)
        return result;
    if (part && !((FleetPart *)part)->config)
        return error_set(err, EBADMSG, "the file '%s' is damaged", path);
    *out = (FleetPart *)part;
    return 0;
}

static void add(struct arena *arena, HostConfig *merged, const HostConfig *from)
{
    for (size_t i = 0; i < from->n_containers; i++)
        ARENA_APPEND(arena, merged->containers, merged->n_containers, from->containers[i]);
    for (size_t i = 0; i < from->n_host_policies; i++)
        ARENA_APPEND(arena, merged->host_policies, merged->n_host_policies, from->host_policies[i]);
}

HostConfig *fleet_merge(struct arena *arena, const HostConfig *local,
                        const FleetPart *const parts[FLEET_SOURCES])
{
    HostConfig *merged = arena_copy(arena, local, sizeof(*local));

    merged->containers = NULL;
    merged->host_policies = NULL;
    merged->n_containers = merged->n_host_policies = 0;
    for (enum fleet_source source = 0; source < FLEET_SOURCES; source++)
        if (parts[source] && fleet_is_configured(local, source))
            add(arena, merged, parts[source]->config);
    add(arena, merged, local);
    if (local->bundle && !local->bundle->starts_without && !parts[FLEET_BUNDLE])
        merged->awaited =
            arena_printf(arena,
                         "this host takes its policy from a bundle (%s), and none has "
                         "come yet; picket status says why",
                         local->bundle->origin);
    if (local->cluster && !parts[FLEET_CLUSTER]) {
        merged->cluster = arena_copy(arena, local->cluster, sizeof(*local->cluster));
        merged->cluster->is_awaited = true;
    }
    return merged;
}

int fleet_recall(struct arena *arena, const char *data_dir, const HostConfig *local,
                 HostConfig **out, struct error *err)
{
    const FleetPart *parts[FLEET_SOURCES] = { 0 };

    for (enum fleet_source source = 0; source < FLEET_SOURCES; source++)
        if (fleet_is_configured(local, source) &&
            fleet_load(arena, data_dir, source, &parts[source], err) < 0)
            return error_result(err);
    *out = fleet_merge(arena, local, parts);
    return 0;
}
