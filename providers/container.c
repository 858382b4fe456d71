/* providers/container.c: a sandbox in a Docker container, whose init has called us and waits. */
#include <string.h>

#include "providers/box.h"

static int prepare(const struct provider_request *request, struct provider_box *box,
                   struct error *err)
{
    int fds[INIT_CONTAINER_FDS];

    memcpy(fds, request->init_fds, sizeof(request->init_fds));
    memcpy(fds + INIT_FDS, request->stdio_fds, sizeof(request->stdio_fds));
    return box_launch(request, box, fds, INIT_CONTAINER_FDS, err);
}

const struct provider provider_docker = { "docker", prepare, box_start, box_adopt, box_release };
