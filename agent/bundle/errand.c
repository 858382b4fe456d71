/* agent/bundle/errand.c: do one job for picketd, as nobody. */
#include "agent/bundle/errand.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "agent/bundle/fetch.h"
#include "base/arena.h"
#include "base/scope.h"
#include "bundle/verdict.h"
#include "protocol/channel.h"
#include "sandbox/identity.h"
#include "sandbox/record.h"

enum { PICKETD_FD = 3, NOBODY = 65534, MAX_MEMORY = 1 << 30 };

/* Neither a Ctrl-C nor a SIGHUP sent by name is meant for us. Stderr stays open, or a socket could
 * become what a library complains to. */
static void leave_picketd(void)
{
    const int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null_fd, fd);
    close_range(PICKETD_FD + 1, ~0U, 0);
    setsid();
    signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
}

/* The two jobs share a user, and neither can reach the other's memory: see identity_become(). */
static bool give_up_root(void)
{
    const pid_t supervisor = getppid();
    Identity nobody = IDENTITY__INIT;
    struct error err;

    nobody.uid = nobody.gid = NOBODY;
    setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_MEMORY, MAX_MEMORY });
    /* A change of user clears the signal. */
    return identity_become(&nobody, 0, &err) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
           getppid() == supervisor;
}

static BundleVerdict *examine(struct arena *arena, const BundleExam *exam)
{
    const struct verdict_case asked = { .archive = exam->archive,
                                        .signature = exam->signature,
                                        .keys = exam->keys,
                                        .key_count = exam->n_keys,
                                        .name = exam->name,
                                        .hides_name = !exam->is_name_given,
                                        .held = exam->held };
    BundleVerdict *answer = RECORD_NEW(arena, BundleVerdict, bundle_verdict);
    struct verdict verdict;

    verdict_reach(arena, &asked, &verdict);
    answer->part = verdict.part;
    answer->reason = (char *)verdict.reason;
    answer->name = (char *)verdict.name;
    answer->version = verdict.version;
    answer->sha256 = (char *)verdict.sha256;
    answer->detail = verdict.reason ? arena_strdup(arena, verdict.problem.text)
                                    : arena_printf(arena, "signed by the key %s", verdict.key_id);
    return answer;
}

int errand_run(void)
{
    SCOPED(arena_release) struct arena arena = { 0 };
    struct channel channel = { .fd = PICKETD_FD };
    ProtobufCMessage *any = NULL;
    struct error err;

    leave_picketd();
    /* Still as root, since picketd waits while it sends, and another user could stop us. */
    if (channel_receive_as(&channel, &arena, &bundle_job__descriptor, &any, &err) < 0)
        return EXIT_FAILURE;

    const BundleJob *job = (BundleJob *)any;

    if (!give_up_root() || !(job->fetch || job->exam))
        return EXIT_FAILURE;
    prctl(PR_SET_NAME, job->fetch ? "picketd-fetch" : "picketd-examine");

    const ProtobufCMessage *answer =
        job->fetch ? &fetch_bundle(&arena, job->fetch)->base : &examine(&arena, job->exam)->base;

    return channel_send_any(channel.fd, answer, NULL, 0, &err) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
