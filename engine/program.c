/* engine/program.c: load the embedded BPF objects, and pin what they attach. */
#include "engine/program.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <ctype.h>
#include <string.h>

#include "base/arena.h"
#include "base/embed.h"
#include "base/error.h"
#include "base/path.h"
#include "base/scope.h"
#include "engine/pins.h"

EMBED(network_object, "obj/bpf/network.bpf.o");
EMBED(packets_object, "obj/bpf/packets.bpf.o");
EMBED(files_object, "obj/bpf/files.bpf.o");
EMBED(attributes_object, "obj/bpf/attributes.bpf.o");
EMBED(boundary_object, "obj/bpf/boundary.bpf.o");
EMBED(inference_object, "obj/bpf/inference.bpf.o");
EMBED(execs_object, "obj/bpf/execs.bpf.o");

static const struct object {
    const char *name, *start, *end;
} objects[] = {
    [PROGRAM_NETWORK] = { "network", network_object, network_object_end },
    [PROGRAM_PACKETS] = { "packets", packets_object, packets_object_end },
    [PROGRAM_FILES] = { "files", files_object, files_object_end },
    [PROGRAM_ATTRIBUTES] = { "attributes", attributes_object, attributes_object_end },
    [PROGRAM_BOUNDARY] = { "boundary", boundary_object, boundary_object_end },
    [PROGRAM_INFERENCE] = { "inference", inference_object, inference_object_end },
    [PROGRAM_EXECS] = { "execs", execs_object, execs_object_end },
};

static void close_object(struct bpf_object **object)
{
    bpf_object__close(*object);
}

static void close_link(struct bpf_link **link)
{
    bpf_link__destroy(*link);
}

static void close_btf(struct btf **btf)
{
    btf__free(*btf);
}

/* What libbpf says of an expected refusal is misleading, and a verifier's log is long. */
__attribute__((format(printf, 2, 0))) static int log_libbpf(enum libbpf_print_level level,
                                                            const char *fmt, va_list args)
{
    return level == LIBBPF_WARN && getenv("PICKET_BPF_LOG") ? vfprintf(stderr, fmt, args) : 0;
}

/* Whether the kernel has the program's hook; and, if its name ends in a digit, with that many
 * arguments. */
static bool fits_kernel(struct arena *arena, const struct btf *kernel,
                        const struct bpf_program *program)
{
    const char *hook = strchr(bpf_program__section_name(program), '/') + 1;
    const int id =
        btf__find_by_name_kind(kernel, arena_printf(arena, "bpf_lsm_%s", hook), BTF_KIND_FUNC);
    const char last = strchr(bpf_program__name(program), '\0')[-1];

    return id > 0 &&
           (!isdigit((unsigned char)last) ||
            btf_vlen(btf__type_by_id(kernel, btf__type_by_id(kernel, id)->type)) == last - '0');
}

static int choose_programs(struct arena *arena, struct bpf_object *object, struct error *err)
{
    SCOPED(close_btf) struct btf *kernel = NULL;
    struct bpf_program *program;
    int shapes = 0, fitting_shapes = 0;

    bpf_object__for_each_program(program, object)
    {
        if (bpf_program__autoload(program))
            continue;
        if (!kernel && !(kernel = btf__load_vmlinux_btf()))
            return error_set(err, errno, "cannot read the kernel's BTF: %m");

        const bool fits = fits_kernel(arena, kernel, program);
        const bool is_shape = isdigit((unsigned char)strchr(bpf_program__name(program), '\0')[-1]);

        bpf_program__set_autoload(program, fits);
        shapes += is_shape;
        fitting_shapes += is_shape && fits;
    }
    if (shapes > 0 && fitting_shapes == 0)
        return error_set(
            err, ENOTSUP,
            "this kernel's inode_setattr hook has arguments that this release does not know");
    return 0;
}

static int pin_as(int fd, const char *draft, const char *pin, struct error *err)
{
    return bpf_obj_pin(fd, draft) < 0 || rename(draft, pin) < 0
               ? error_set(err, errno, "cannot pin %s: %m", pin)
               : 0;
}

static bool is_link_to(int link_fd, const struct bpf_program *program)
{
    struct bpf_link_info link = { 0 };
    struct bpf_prog_info theirs = { 0 }, ours = { 0 };
    SCOPED(scope_close)
    const int fd = bpf_obj_get_info_by_fd(link_fd, &link, &(uint32_t){ sizeof(link) }) < 0
                       ? -1
                       : bpf_prog_get_fd_by_id(link.prog_id);

    return bpf_obj_get_info_by_fd(fd, &theirs, &(uint32_t){ sizeof(theirs) }) == 0 &&
           bpf_obj_get_info_by_fd(bpf_program__fd(program), &ours, &(uint32_t){ sizeof(ours) }) ==
               0 &&
           memcmp(theirs.tag, ours.tag, sizeof(ours.tag)) == 0;
}

static int attach_and_pin(struct arena *arena, const struct bpf_program *program, const char *pin,
                          int cgroup_fd, struct error *err)
{
    const bool on_cgroup =
        strncmp(bpf_program__section_name(program), "cgroup", strlen("cgroup")) == 0;
    const bool is_tracepoint = bpf_program__type(program) == BPF_PROG_TYPE_RAW_TRACEPOINT;
    SCOPED(scope_close) const int earlier = on_cgroup || is_tracepoint ? bpf_obj_get(pin) : -1;

    /* A tracepoint's link cannot be updated, and while it has two, each call is reported twice. */
    if (earlier >= 0 && (on_cgroup ? bpf_link_update(earlier, bpf_program__fd(program), NULL) == 0
                                   : is_link_to(earlier, program)))
        return 0;

    const char *draft = arena_printf(arena, "%s-new", pin);

    unlink(draft);
    /* A socket filter is attached later, to each socket. */
    if (bpf_program__type(program) == BPF_PROG_TYPE_SOCKET_FILTER)
        return pin_as(bpf_program__fd(program), draft, pin, err);

    SCOPED(close_link)
    struct bpf_link *link =
        on_cgroup ? bpf_program__attach_cgroup(program, cgroup_fd) : bpf_program__attach(program);

    if (!link)
        return error_set(err, errno, "cannot attach %s: %m", bpf_program__section_name(program));
    return pin_as(bpf_link__fd(link), draft, pin, err);
}

static int hold(const char *pin, struct program_links *links, struct error *err)
{
    if (links->count == PROGRAM_MAX_LINKS || (links->fds[links->count] = bpf_obj_get(pin)) < 0)
        return error_set(err, errno, "cannot hold %s open: %m", pin);
    links->count++;
    return 0;
}

void program_let_go(struct program_links *links)
{
    while (links->count > 0)
        close(links->fds[--links->count]);
}

int program_attach(enum program which, const char *pin_dir, int cgroup_fd,
                   struct program_links *links, struct error *err)
{
    const struct object *source = &objects[which];
    const struct bpf_object_open_opts options = { .sz = sizeof(options),
                                                  .object_name = source->name,
                                                  .pin_root_path = pin_dir };
    SCOPED(arena_release) struct arena arena = { 0 };
    struct bpf_program *program;

    libbpf_set_print(log_libbpf);
    program_let_go(links);

    SCOPED(close_object)
    struct bpf_object *object =
        bpf_object__open_mem(source->start, (size_t)(source->end - source->start), &options);

    if (!object)
        return error_set(err, errno, "cannot read the %s programs: %m", source->name);
    if (choose_programs(&arena, object, err) < 0)
        return error_result(err);
    if (bpf_object__load(object) < 0)
        return error_set(err, errno, "the kernel refuses to load the %s programs: %m",
                         source->name);
    bpf_object__for_each_program(program, object)
    {
        const char *pin =
            arena_printf(&arena, "%s/%s-%s", pin_dir, source->name, bpf_program__name(program));

        if (bpf_program__autoload(program) &&
            (attach_and_pin(&arena, program, pin, cgroup_fd, err) < 0 || hold(pin, links, err) < 0))
            return error_result(err);
    }
    return 0;
}

void program_detach(enum program which, const char *pin_dir, struct program_links *links)
{
    SCOPED(arena_release) struct arena arena = { 0 };

    program_let_go(links);
    pins_remove(pin_dir, arena_printf(&arena, "%s-", objects[which].name));
}

int program_open_pin(const char *pin_dir, const char *name, int *out_fd, struct error *err)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    const int fd = bpf_obj_get(path_join(&arena, pin_dir, name));

    if (fd < 0)
        return error_set(err, errno, "cannot open %s/%s: %m", pin_dir, name);
    *out_fd = fd;
    return 0;
}
