/* providers/init_image.c: the init program, which the supervisor carries within it. */
#include "providers/init_image.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "base/embed.h"
#include "base/error.h"
#include "base/file.h"
#include "base/scope.h"

EMBED(init_program, "picket-init");

/* Asks for an executable file where vm.memfd_noexec=1 would make another; unknown before Linux 6.3.
 */
enum { MEMFD_EXECUTABLE = 0x10 };

int init_image_open(int *out_fd, struct error *err)
{
    const unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
    SCOPED(scope_close) int fd = memfd_create("picket-init", flags | MEMFD_EXECUTABLE);

    if (fd < 0 && errno == EINVAL)
        fd = memfd_create("picket-init", flags);
    if (fd < 0 || file_write_fd(fd, init_program, (size_t)(init_program_end - init_program)) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) < 0)
        return error_set(
            err, errno,
            "cannot put the init in an executable memory file (see vm.memfd_noexec): %m");
    *out_fd = MOVE(fd, -1);
    return 0;
}
