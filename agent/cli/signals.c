/* agent/cli/signals.c: take the client's signals as data, to be passed on to the command. */
#include "agent/cli/signals.h"

#include <sys/signalfd.h>

#include "base/error.h"
#include "base/scope.h"

#define BIT(number) (UINT64_C(1) << ((number)-1))

enum { LAST_SIGNAL = 64 };

static const uint64_t stops = BIT(SIGTSTP) | BIT(SIGTTIN) | BIT(SIGTTOU) | BIT(SIGSTOP);
static const uint64_t harmless = BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGURG) | BIT(SIGWINCH);
static const uint64_t needed = BIT(SIGCONT) | BIT(SIGWINCH);
static const uint64_t for_group =
    BIT(SIGINT) | BIT(SIGQUIT) | BIT(SIGHUP) | BIT(SIGTSTP) | BIT(SIGCONT) | BIT(SIGWINCH);
/* These speak of the client's own faults and children, or cannot be caught. */
static const uint64_t our_own = BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGILL) |
                                BIT(SIGTRAP) | BIT(SIGSYS) | BIT(SIGCHLD) | BIT(SIGKILL) |
                                BIT(SIGSTOP);

static sigset_t set_of(uint64_t bits)
{
    sigset_t set;

    sigemptyset(&set);
    for (int number = 1; number <= LAST_SIGNAL; number++)
        if (bits & BIT(number))
            sigaddset(&set, number);
    return set;
}

struct signals signals_record(void)
{
    const sigset_t from_writes = set_of(BIT(SIGPIPE) | BIT(SIGXFSZ));
    struct signals signals = { .fd = -1 };
    struct sigaction action;
    sigset_t inherited;

    sigprocmask(SIG_BLOCK, &from_writes, &inherited);
    for (int number = 1; number <= LAST_SIGNAL; number++) {
        if (sigismember(&inherited, number) == 1)
            signals.blocked |= BIT(number);
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            signals.ignored |= BIT(number);
    }
    return signals;
}

int signals_catch(struct signals *signals, struct error *err)
{
    const sigset_t caught = set_of(~(our_own | signals->ignored) | needed);

    signals->fd = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals->fd < 0)
        return error_set(err, errno, "cannot watch for signals: %m");
    sigprocmask(SIG_BLOCK, &caught, &signals->usual_mask);
    return 0;
}

void signals_release(struct signals *signals)
{
    close(MOVE(signals->fd, -1));
    sigprocmask(SIG_SETMASK, &signals->usual_mask, NULL);
}

bool signals_next(const struct signals *signals, struct signal_note *out)
{
    struct signalfd_siginfo info;

    while (read(signals->fd, &info, sizeof(info)) == sizeof(info)) {
        /* The SIGPIPE of a write of ours is not the command's. */
        if (info.ssi_code == SI_USER && info.ssi_pid == (uint32_t)getpid())
            continue;
        *out = (struct signal_note){
            .number = (int)info.ssi_signo,
            .is_ignored = (signals->ignored & BIT(info.ssi_signo)) != 0,
            .whole_group = (for_group & BIT(info.ssi_signo)) || info.ssi_code == SI_KERNEL,
        };
        return true;
    }
    return false;
}

bool signals_is_fatal(int number)
{
    return ((stops | harmless) & BIT(number)) == 0;
}

bool signals_is_stop(int number)
{
    return (stops & BIT(number)) != 0;
}

bool signals_stop_self(int number, bool whole_group)
{
    const sigset_t stop = set_of(BIT(number)), go_on = set_of(BIT(SIGCONT));
    sigset_t before;

    kill(whole_group ? 0 : getpid(), number);
    sigprocmask(SIG_UNBLOCK, &stop, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return sigtimedwait(&go_on, NULL, &(struct timespec){ 0 }) == SIGCONT;
}
