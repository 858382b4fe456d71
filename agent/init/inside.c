/* agent/init/inside.c: fill the directory that a sandbox has of its own. */
#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "agent/init/init.h"
#include "agent/init/place.h"
#include "base/file.h"
#include "base/scope.h"
#include "sandbox/layout.h"

int inside_furnish(const Plan *plan, int denials_fd, struct error *err)
{
    struct mount_attr read_only = { .attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOEXEC,
                                    .propagation = MS_PRIVATE };

    if (!plan->has_inside)
        return 0;
    if (mount_setattr(denials_fd, "", AT_EMPTY_PATH, &read_only, sizeof(read_only)) < 0 ||
        place_make(LAYOUT_INSIDE_DENIALS, S_IFREG) < 0 ||
        place_cover(LAYOUT_INSIDE_DENIALS, denials_fd) < 0 ||
        place_make(LAYOUT_INSIDE_HOME, S_IFDIR | S_IRWXU) < 0)
        return error_set(err, errno, "cannot fill " LAYOUT_INSIDE " in the sandbox: %m");

    const int result = file_replace(AT_FDCWD, LAYOUT_INSIDE_HOME "/" LAYOUT_GIT_CONFIG_NAME,
                                    plan->git_config, strlen(plan->git_config));

    return result < 0 ? error_set(err, -result, "cannot write the sandbox's git configuration: %s",
                                  strerror(-result))
                      : 0;
}
