/* agent/daemon/config/main.c: read the host's configuration, so that picketd parses no YAML. */
#include <sys/prctl.h>

#include "agent/daemon/child.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/scope.h"
#include "config/config.h"
#include "protocol/configure.pb-c.h"
#include "sandbox/identity.h"
#include "sandbox/layout.h"

int main(void)
{
    struct arena arena = { 0 };
    struct channel channel = { .fd = CHILD_FD };
    /* Still user 0, since the files may be root's alone. */
    const Identity root = IDENTITY__INIT;
    ConfigAnswer answer = CONFIG_ANSWER__INIT;
    ProtobufCMessage *job = NULL;
    struct error err, unheard;

    prctl(PR_SET_NAME, "picketd-config");
    close_range(STDIN_FILENO, STDERR_FILENO, 0);
    close_range(CHILD_FD + 1, ~0U, 0);
    if (channel_receive_as(&channel, &arena, &config_job__descriptor, &job, &err) < 0)
        return EXIT_FAILURE;

    const ConfigJob *asked = (ConfigJob *)job;
    const struct layout layout = { .config_dir = asked->directory,
                                   .data_dir = asked->data_dir,
                                   .run_dir = asked->run_dir };

    if (identity_become(&root, 0, &err) == 0 &&
        config_load_with_exports(&arena, &layout, &answer.config, &answer.exports, &err) == 0 &&
        channel_send_any(channel.fd, &answer.base, NULL, 0, &err) == 0)
        return EXIT_SUCCESS;
    answer.config = NULL;
    answer.exports = NULL;
    answer.failure = err.text;
    channel_send_any(channel.fd, &answer.base, NULL, 0, &unheard);
    return EXIT_FAILURE;
}
