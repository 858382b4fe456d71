/* agent/daemon/compiler/main.c: become one user and read their policy, so that root never does. */
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "agent/daemon/child.h"
#include "agent/daemon/compiler/compile.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "sandbox/identity.h"
#include "sandbox/layout.h"
#include "sandbox/namespace.h"

enum { MAX_CPU_S = 300, MAX_MEMORY_MIB = 2048, INSIDE_MODE = 0755 };

static int become_user(struct channel *channel, const Identity *user, struct error *err)
{
    SCOPED(scope_close)
    const int mounts_fd = channel_take_fd(channel, 0), network_fd = channel_take_fd(channel, 1);
    const rlim_t memory = (rlim_t)MAX_MEMORY_MIB << 20;

    if (namespace_enter(mounts_fd, network_fd) < 0)
        return error_set(err, errno, "cannot enter the caller's namespaces: %m");
    umask(0);
    if (mkdir(LAYOUT_INSIDE, INSIDE_MODE) < 0 && errno != EEXIST)
        return error_set(err, errno, "cannot make the mount point " LAYOUT_INSIDE ": %m");
    setrlimit(RLIMIT_CPU, &(struct rlimit){ MAX_CPU_S, MAX_CPU_S });
    setrlimit(RLIMIT_DATA, &(struct rlimit){ memory, memory });
    return identity_become(user, 0, err);
}

int main(void)
{
    struct arena arena = { 0 };
    struct channel channel = { .fd = CHILD_FD };
    Compiled compiled = COMPILED__INIT;
    ProtobufCMessage *job = NULL;
    struct error err, unheard;

    prctl(PR_SET_NAME, "picketd-compile");
    close_range(STDIN_FILENO, STDERR_FILENO, 0);
    close_range(CHILD_FD + 1, ~0U, 0);
    if (channel_receive_as(&channel, &arena, &compile_job__descriptor, &job, &err) < 0)
        return EXIT_FAILURE;
    if (become_user(&channel, ((CompileJob *)job)->user, &err) == 0 &&
        compile_job(&arena, (CompileJob *)job, &compiled, &err) == 0 &&
        channel_send_any(channel.fd, &compiled.base, NULL, 0, &err) == 0)
        return EXIT_SUCCESS;
    compiled = (Compiled)COMPILED__INIT;
    compiled.failure = err.text;
    channel_send_any(channel.fd, &compiled.base, NULL, 0, &unheard);
    return EXIT_FAILURE;
}
