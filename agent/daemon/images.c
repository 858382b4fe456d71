/* agent/daemon/images.c: the programs that picketd carries within it. */
#include <fcntl.h>
#include <sys/mman.h>

#include "agent/daemon/daemon.h"
#include "base/embed.h"
#include "base/file.h"
#include "base/scope.h"

EMBED(init_program, "picket-init");
EMBED(compiler_program, "picket-compiler");
EMBED(resolver_program, "picket-resolver");

/* Asks for an executable file where vm.memfd_noexec=1 would make another; unknown before Linux
 * 6.3. */
enum { MEMFD_EXECUTABLE = 0x10 };

static int open_image(const char *name, const char *start, const char *end, int *out_fd,
                      struct error *err)
{
    const unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
    SCOPED(scope_close) int fd = memfd_create(name, flags | MEMFD_EXECUTABLE);

    if (fd < 0 && errno == EINVAL)
        fd = memfd_create(name, flags);
    if (fd < 0 || file_write_fd(fd, start, (size_t)(end - start)) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) < 0)
        return error_set(err, errno,
                         "cannot put %s in an executable memory file (see vm.memfd_noexec): %m",
                         name);
    *out_fd = MOVE(fd, -1);
    return 0;
}

int images_open(struct daemon *daemon, struct error *err)
{
    return open_image("picket-init", init_program, init_program_end, &daemon->init_image_fd, err)
               ?: open_image("picket-compiler", compiler_program, compiler_program_end, &daemon->compiler_image_fd, err)
?: open_image("picket-resolver", resolver_program, resolver_program_end,
                             &daemon->resolver_image_fd, err);
}
