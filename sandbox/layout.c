/* sandbox/layout.c: where an installation keeps its things. */
#include "sandbox/layout.h"

#include <errno.h>
#include <string.h>
#include <sys/un.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"

#define SOCKET_NAME "picketd.sock"
#define AUDIT_NAME "audit"
#define LOG_NAME "picketd.log"

static const struct layout system_layout = {
    .run_dir = "/run/picket",
    .data_dir = "/var/lib/picket",
    .config_dir = "/etc/picket",
    .audit_dir = "/var/lib/picket/" AUDIT_NAME,
    .socket = "/run/picket/" SOCKET_NAME,
    .log = "/run/picket/" LOG_NAME,
};

void layout_picket_dirs(const struct layout *layout, const char *out[LAYOUT_PICKET_DIRS])
{
    out[0] = layout->run_dir;
    out[1] = system_layout.run_dir;
    out[2] = system_layout.data_dir;
    out[3] = system_layout.config_dir;
}

int layout_find(struct arena *arena, struct layout *out, struct error *err)
{
    const char *given = getenv("PICKET_ROOT");

    if (!given || given[0] == '\0') {
        *out = system_layout;
        return 0;
    }

    SCOPED(scope_free) char *directory = given[0] == '/' ? NULL : getcwd(NULL, 0);

    if (given[0] != '/' && !directory)
        return error_set(err, errno, "PICKET_ROOT is relative, and the current directory is gone");

    const char *root = path_join(arena, directory, given);
    const char *socket = path_join(arena, root, SOCKET_NAME);
    const size_t room = sizeof(((struct sockaddr_un *)NULL)->sun_path);

    if (strlen(socket) >= room)
        return error_set(err, ENAMETOOLONG,
                         "PICKET_ROOT=%s is too long to hold a socket; use at most %zu bytes", root,
                         room - sizeof("/" SOCKET_NAME));
    *out = (struct layout){ .run_dir = root,
                            .data_dir = root,
                            .config_dir = root,
                            .audit_dir = path_join(arena, root, AUDIT_NAME),
                            .socket = socket,
                            .log = path_join(arena, root, LOG_NAME) };
    return 0;
}
