/* engine/cover.c: the network programs, on a cgroup that is not beneath our own. */
#include <bpf/bpf.h>
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "base/text.h"
#include "engine/internal.h"

#define PIN_PREFIX "on-"

enum { DECIMAL = 10 };

/* `model_fd` is the link of the same program to our own cgroup. */
static int copy_link(struct engine *engine, struct confinement *confinement, int model_fd,
                     int cgroup_fd, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct bpf_link_info model = { 0 };

    if (bpf_obj_get_info_by_fd(model_fd, &model, &(uint32_t){ sizeof(model) }) < 0)
        return error_set(err, errno, "cannot look at a network program: %m");

    const char *pin = arena_printf(&arena, "%s/" PIN_PREFIX "%" PRIu64 "-%u", engine->pin_dir,
                                   (uint64_t)confinement->entry.cgroup, model.cgroup.attach_type);
    SCOPED(scope_close) const int program_fd = bpf_prog_get_fd_by_id(model.prog_id);
    SCOPED(scope_close) int fd = bpf_obj_get(pin);

    if (fd >= 0
            ? bpf_link_update(fd, program_fd, NULL) < 0
            : (fd = bpf_link_create(program_fd, cgroup_fd, model.cgroup.attach_type, NULL)) < 0 ||
                  bpf_obj_pin(fd, pin) < 0)
        return error_set(err, errno, "cannot attach the network programs to its cgroup: %m");
    confinement->links.fds[confinement->links.count++] = MOVE(fd, -1);
    return 0;
}

static bool is_link(int fd)
{
    struct bpf_link_info info = { 0 };

    /* A socket filter's type, as a program, is another number. */
    return bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) }) == 0 &&
           info.type == BPF_LINK_TYPE_CGROUP;
}

int engine_cover(struct engine *engine, struct confinement *confinement, int cgroup_fd,
                 struct error *err)
{
    for (enum program which = PROGRAM_NETWORK; which <= PROGRAM_PACKETS; which++)
        for (size_t i = 0; i < engine->links[which].count; i++)
            if (is_link(engine->links[which].fds[i]) &&
                copy_link(engine, confinement, engine->links[which].fds[i], cgroup_fd, err) < 0)
                return error_result(err);
    return 0;
}

void cover_sweep(const struct engine *engine, const struct confinement *leaving)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    SCOPED(scope_closedir) DIR *pins = opendir(engine->pin_dir);

    for (const struct dirent *pin; pins && (pin = readdir(pins));) {
        if (!text_starts_with(pin->d_name, PIN_PREFIX))
            continue;

        const struct confinement *owner =
            confinement_of(engine, strtoull(pin->d_name + strlen(PIN_PREFIX), NULL, DECIMAL));

        if (owner && owner != leaving)
            continue;

        SCOPED(scope_close)
        const int fd = bpf_obj_get(path_join(&arena, engine->pin_dir, pin->d_name));

        /* Unpinning alone takes effect some time later. */
        bpf_link_detach(fd);
        unlinkat(dirfd(pins), pin->d_name, 0);
    }
}
