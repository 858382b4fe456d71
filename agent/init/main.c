/* agent/init/main.c: set the sandbox up, wait to be told, run the command, and report. */
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "agent/init/init.h"
#include "base/scope.h"
#include "protocol/init.h"
#include "sandbox/identity.h"

static int expect(struct init *init, struct channel *channel, Message__BodyCase body, Message **out,
                  struct error *err)
{
    if (channel_receive(channel, &init->arena, out, err) < 0)
        return error_result(err);
    return (*out)->body_case == body ? 0
                                     : error_set(err, EPROTO, "the init got a message out of turn");
}

static int build_sandbox(struct init *init, int denials_fd, struct error *err)
{
    umask(0);
    command_prepare(init->launch);
    if (setsid() < 0)
        return error_set(err, errno, "cannot start a session: %m");
    if (system_mount(err) < 0 ||
        identity_become(init->launch->user, 1ULL << CAP_SYS_ADMIN, err) < 0 ||
        steps_apply(&init->arena, init->plan, err) < 0 ||
        inside_furnish(init->plan, denials_fd, err) < 0 || identity_drop_capabilities(err) < 0)
        return error_result(err);
    if (chdir(init->plan->directory) < 0)
        return error_set(err, errno, "cannot enter %s in the sandbox: %m", init->plan->directory);
    return init->plan->landlock ? walls_prepare_landlock(init, err) : 0;
}

static int say_ready(int fd, int attached_fd, struct error *err)
{
    Empty nothing = EMPTY__INIT;

    return channel_send(fd, CHANNEL_MESSAGE(READY, ready, &nothing), &attached_fd, attached_fd >= 0,
                        err);
}

static int start(struct init *init, struct error *err)
{
    SCOPED(scope_close) int denials_fd = -1, master_fd = -1, listener_fd = -1;
    Message *message = NULL;

    if (expect(init, &init->supervisor, MESSAGE__BODY_LAUNCH, &message, err) < 0)
        return error_result(err);
    init->launch = message->launch->launch;
    init->plan = message->launch->plan;
    init->client.fd = channel_take_fd(&init->supervisor, INIT_FD_CLIENT);
    denials_fd = channel_take_fd(&init->supervisor, INIT_FD_DENIALS);
    channel_take_fd(&init->supervisor, INIT_FD_PINS); /* open for as long as we live */

    if (build_sandbox(init, denials_fd, err) < 0 ||
        (init->launch->terminal_fds && terminal_open(init, &master_fd, err) < 0) ||
        walls_enter_seccomp(init->launch, &listener_fd, err) < 0 ||
        say_ready(init->supervisor.fd, listener_fd, err) < 0 ||
        expect(init, &init->supervisor, MESSAGE__BODY_BEGIN, &message, err) < 0 ||
        say_ready(init->client.fd, master_fd, err) < 0 ||
        expect(init, &init->client, MESSAGE__BODY_BEGIN, &message, err) < 0)
        return error_result(err);
    return command_start(init, message->begin->foreground, err);
}

int main(void)
{
    struct init init = { .supervisor = { .fd = INIT_SUPERVISOR_FD },
                         .client = { .fd = -1 },
                         .terminal_fd = -1,
                         .ruleset_fd = -1,
                         .failure_fd = -1 };
    Exited exited = EXITED__INIT;
    struct error err, unheard;

    /* Anywhere else, the kill() below would be aimed at the whole host. */
    if (getpid() != 1)
        return EXIT_FAILURE;
    prctl(PR_SET_NAME, "picket-init");
    if (start(&init, &err) == 0) {
        exited = watch_command(&init);
    } else {
        exited.how = EXITED__HOW__FAILED;
        exited.status = INIT_STATUS_FAILED;
        exited.text = err.text;
    }
    kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
    channel_send(init.supervisor.fd, CHANNEL_MESSAGE(EXITED, exited, &exited), NULL, 0, &unheard);
    channel_send(init.client.fd, CHANNEL_MESSAGE(EXITED, exited, &exited), NULL, 0, &unheard);
    return EXIT_SUCCESS;
}
