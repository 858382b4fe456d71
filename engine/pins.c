/* engine/pins.c: the BPF file system that keeps maps and links alive without a supervisor. */
#include "engine/pins.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "bpf/shared.h"

#define MOUNT_POINT "bpf"

static const char *dir_in(struct arena *arena, const char *point)
{
    return arena_printf(arena, "%s/v%d", point, SHARED_LAYOUT_VERSION);
}

int pins_open(struct arena *arena, const char *run_dir, const char **out_dir, struct error *err)
{
    const char *point = path_join(arena, run_dir, MOUNT_POINT), *dir = dir_in(arena, point);
    struct statfs found;

    if ((mkdir(point, S_IRWXU) < 0 && errno != EEXIST) || statfs(point, &found) < 0)
        return error_set(err, errno, "cannot make %s: %m", point);
    if (found.f_type != BPF_FS_MAGIC &&
        mount("picket", point, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=0700") < 0)
        return error_set(err, errno, "cannot mount a BPF file system at %s: %m", point);
    if (mkdir(dir, S_IRWXU) < 0 && errno != EEXIST)
        return error_set(err, errno, "cannot make %s: %m", dir);
    *out_dir = dir;
    return 0;
}

void pins_remove(const char *dir, const char *prefix)
{
    SCOPED(scope_closedir) DIR *pins = opendir(dir);

    for (const struct dirent *pin; pins && (pin = readdir(pins));)
        if (pin->d_type != DT_DIR && text_starts_with(pin->d_name, prefix))
            unlinkat(dirfd(pins), pin->d_name, 0);
}

/* Unmounting alone would leave the pins alive in any mount namespace that was copied from ours. */
void pins_close(const char *run_dir)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const char *point = path_join(&arena, run_dir, MOUNT_POINT), *dir = dir_in(&arena, point);

    pins_remove(dir, "");
    rmdir(dir);
    umount2(point, MNT_DETACH | UMOUNT_NOFOLLOW);
    rmdir(point);
}
