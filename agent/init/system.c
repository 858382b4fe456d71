/* agent/init/system.c: the namespaces and kernel file systems that every sandbox gets. */
#include <fcntl.h>
#include <mntent.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>

#include "agent/init/init.h"
#include "base/scope.h"

/* Through these, user 0 could leave its cgroup or unpin its policy with no capability at all. */
static const char *const removed_types[] = { "cgroup", "cgroup2", "bpf" };

/* And through these it could change the kernel's settings. */
static const char *const frozen_paths[] = { "/proc/sys", "/proc/sysrq-trigger", "/proc/irq",
                                            "/proc/bus" };

static bool is_removed(const struct mntent *mount)
{
    for (size_t i = 0; i < COUNT_OF(removed_types); i++)
        if (strcmp(mount->mnt_type, removed_types[i]) == 0)
            return true;
    /* On a hybrid host this holds the rest, and each unmount waits for RCU. */
    return strcmp(mount->mnt_dir, "/sys/fs/cgroup") == 0;
}

static int remove_mounts(struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(scope_fclose) FILE *mounts = fopen("/proc/self/mounts", "re");
    const char **points = NULL;
    size_t count = 0;

    if (!mounts)
        return error_set(err, errno, "cannot list the mounts: %m");
    for (const struct mntent *mount; (mount = getmntent(mounts));)
        if (is_removed(mount))
            ARENA_APPEND(&arena, points, count, arena_strdup(&arena, mount->mnt_dir));
    if (ferror(mounts))
        return error_set(err, errno, "cannot list the mounts: %m");
    /* One that is gone with its parent, or is covered, is out of reach already. */
    for (size_t i = 0; i < count; i++)
        if (umount2(points[i], MNT_DETACH | UMOUNT_NOFOLLOW) < 0 && errno != EINVAL &&
            errno != ENOENT && errno != EACCES)
            return error_set(err, errno, "cannot unmount %s in the sandbox: %m", points[i]);
    return 0;
}

static int restrict_tree(const char *path, uint64_t attributes, struct error *err)
{
    struct mount_attr change = { .attr_set = attributes };

    if (mount_setattr(AT_FDCWD, path, AT_RECURSIVE, &change, sizeof(change)) < 0)
        return error_set(err, errno, "cannot restrict the mounts at %s: %m", path);
    return 0;
}

int system_mount(struct error *err)
{
    if (unshare(CLONE_NEWNS | CLONE_NEWIPC) < 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return error_set(err, errno, "cannot make the sandbox's namespaces: %m");
    if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
        return error_set(err, errno, "cannot mount the sandbox's /proc: %m");
    if (mount("devpts", "/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC,
              "newinstance,ptmxmode=0666,mode=0600") < 0)
        return error_set(err, errno, "cannot mount the sandbox's /dev/pts: %m");
    for (size_t i = 0; i < COUNT_OF(frozen_paths); i++) {
        if (mount(frozen_paths[i], frozen_paths[i], NULL, MS_BIND, NULL) < 0) {
            if (errno != ENOENT)
                return error_set(err, errno, "cannot make %s read-only: %m", frozen_paths[i]);
        } else if (restrict_tree(frozen_paths[i], MOUNT_ATTR_RDONLY, err) < 0) {
            return error_result(err);
        }
    }
    return remove_mounts(err) ?: restrict_tree("/sys", MOUNT_ATTR_RDONLY, err);
}
