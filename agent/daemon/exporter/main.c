/* agent/daemon/exporter/main.c: one exporter, or the metrics, so that picketd talks to no one. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>

#include "agent/daemon/child.h"
#include "agent/daemon/exporter/roles.h"
#include "base/scope.h"

/* Not closed, or a socket could become the stderr that a library complains to. */
static void leave_descriptors(void)
{
    const int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null_fd, fd);
    close_range(CHILD_FD + 1, ~0U, 0);
}

/* Neither a Ctrl-C nor a SIGHUP sent by name is meant for us: picketd still has events to send. */
static void leave_signals(void)
{
    sigset_t none;

    setsid();
    signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

int main(void)
{
    struct arena arena = { 0 };
    struct channel channel = { .fd = CHILD_FD };
    ExportReport report = EXPORT_REPORT__INIT;
    ExportTally tally = EXPORT_TALLY__INIT;
    ProtobufCMessage *any = NULL;
    struct error err, unheard;

    prctl(PR_SET_NAME, "picketd-export");
    leave_signals();
    leave_descriptors();
    if (channel_receive_as(&channel, &arena, &export_job__descriptor, &any, &err) < 0)
        return EXIT_FAILURE;

    const ExportJob *job = (ExportJob *)any;

    if ((job->exporter ? role_deliver : role_serve_metrics)(&arena, &channel, job, &err) == 0)
        return EXIT_SUCCESS;
    report.tally = &tally;
    report.problem = err.text;
    report.is_fatal = true;
    role_report(&channel, NULL, &report, &unheard);
    return EXIT_FAILURE;
}
