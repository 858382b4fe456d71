/* providers/box.c: what is the same for every sandbox whose pid 1 is our init. */
#include "providers/box.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/scope.h"
#include "sandbox/process.h"

int box_launch(const struct provider_request *request, struct provider_box *box, const int *fds,
               size_t fd_count, struct error *err)
{
    if (channel_send(box->init.fd, CHANNEL_MESSAGE(LAUNCH, launch, request->order), fds, fd_count,
                     err) < 0)
        return error_within(err, "the sandbox's init did not start");
    return 0;
}

int box_adopt(int init_pid, struct provider_box *box, struct error *err)
{
    SCOPED(scope_close) const int process_fd = process_open(init_pid);

    box->init_pid = init_pid;
    if (process_fd < 0 ||
        (box->root_fd = openat(process_fd, "root", O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        (box->namespace_fd = openat(process_fd, "ns/mnt", O_RDONLY | O_CLOEXEC)) < 0)
        return error_set(err, errno, "cannot open the sandbox's root: %m");
    return 0;
}

int box_start(struct provider_box *box, struct error *err)
{
    Resume begin = RESUME__INIT;

    if (box_adopt(box->init_pid, box, err) < 0)
        return error_result(err);
    return channel_send(box->init.fd, CHANNEL_MESSAGE(BEGIN, begin, &begin), NULL, 0, err);
}

void box_release(struct provider_box *box)
{
    channel_close(&box->init);
    scope_close(&box->init_pidfd);
    scope_close(&box->root_fd);
    scope_close(&box->namespace_fd);
    *box = PROVIDER_BOX_NONE;
}
