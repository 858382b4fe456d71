/* agent/cli/terminal.h: the user's terminal: whose it is, and its modes. */
#pragma once
#include <stdbool.h>
#include <termios.h>

struct terminal {
    unsigned standard_fds; /* bit N: descriptor N is a terminal */
    int in_fd, out_fd;     /* -1 if there is none */
    int spare_fd;          /* /dev/tty, if no standard descriptor goes one of the two ways */
    bool is_raw;
    struct termios saved, raw; /* while is_raw */
};

/* Changes nothing. */
struct terminal terminal_find(void);

static inline bool terminal_is_on(const struct terminal *terminal, int fd)
{
    return (terminal->standard_fds & (1U << fd)) != 0;
}

/* Also true of a terminal that is not our controlling one, where no job has a better claim. */
bool terminal_is_foreground(const struct terminal *terminal);

/* Call it only in the foreground. Input that is waiting stays. With `translates`, the terminal goes
 * on turning "\n" into "\r\n". If it is raw already, the saved modes stand. */
void terminal_make_raw(struct terminal *terminal, bool translates);

/* Leaves the modes alone if another job has the terminal by now. */
void terminal_restore(struct terminal *terminal);

/* Restores it too. */
void terminal_close(struct terminal *terminal);
