/* agent/cli/terminal.c: the user's terminal: whose it is, and its modes. */
#include "agent/cli/terminal.h"

#include <fcntl.h>

#include "base/scope.h"

enum { STANDARD_FDS = 3 };

static int choose_fd(struct terminal *terminal, const int order[STANDARD_FDS], int useless_mode)
{
    for (size_t i = 0; i < STANDARD_FDS; i++)
        if (terminal_is_on(terminal, order[i]) &&
            (fcntl(order[i], F_GETFL) & O_ACCMODE) != useless_mode)
            return order[i];
    if (terminal->standard_fds && terminal->spare_fd < 0)
        terminal->spare_fd = open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC);
    return terminal->spare_fd;
}

struct terminal terminal_find(void)
{
    static const int for_input[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };
    static const int for_output[] = { STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO };
    struct terminal terminal = { .spare_fd = -1 };

    for (int fd = 0; fd < STANDARD_FDS; fd++)
        terminal.standard_fds |= (unsigned)isatty(fd) << fd;
    terminal.in_fd = choose_fd(&terminal, for_input, O_WRONLY);
    terminal.out_fd = choose_fd(&terminal, for_output, O_RDONLY);
    return terminal;
}

bool terminal_is_foreground(const struct terminal *terminal)
{
    const pid_t owner = tcgetpgrp(terminal->in_fd);

    return owner < 0 ? errno == ENOTTY : owner == getpgrp();
}

void terminal_make_raw(struct terminal *terminal, bool translates)
{
    if (!terminal->is_raw && tcgetattr(terminal->in_fd, &terminal->saved) < 0)
        return;
    terminal->raw = terminal->saved;
    cfmakeraw(&terminal->raw);
    terminal->raw.c_cflag = terminal->saved.c_cflag; /* a serial line's framing */
    if (translates)
        terminal->raw.c_oflag = terminal->saved.c_oflag;
    tcsetattr(terminal->in_fd, TCSANOW, &terminal->raw);
    terminal->is_raw = true;
}

void terminal_restore(struct terminal *terminal)
{
    if (MOVE(terminal->is_raw, false) && terminal_is_foreground(terminal))
        tcsetattr(terminal->in_fd, TCSANOW, &terminal->saved);
}

void terminal_close(struct terminal *terminal)
{
    terminal_restore(terminal);
    scope_close(&terminal->spare_fd);
    terminal->spare_fd = -1;
}
