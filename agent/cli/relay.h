/* agent/cli/relay.h: carry bytes between the user's terminal and the sandbox's pty.
 *
 * Output always flows. Input flows only while the terminal is taken, that is, raw. With no pty,
 * every function does nothing. */
#pragma once
#include <poll.h>

#include "agent/cli/outbox.h"
#include "agent/cli/screen.h"
#include "agent/cli/terminal.h"

enum {
    RELAY_WAITS = 3,
    RELAY_INPUT_SIZE = 8192,
};

struct relay {
    struct terminal terminal;
    int master_fd;
    struct termios first_modes; /* what the pty started with */
    bool started_taken;         /* if not, the terminal translates newlines and the pty does not */
    bool is_wanted;             /* the command has needed the terminal */
    bool is_master_idle;        /* nobody has the pty open, so poll() would not wait */
    struct screen screen;
    struct outbox output;
    char input[RELAY_INPUT_SIZE];
    size_t input_size;
};

void relay_init(struct relay *relay);

/* Owns `master_fd`, which may be -1. Takes the terminal if this is plainly an interactive run. */
void relay_start(struct relay *relay, int master_fd);

/* False if we are not the foreground job. */
bool relay_take(struct relay *relay);

/* Shows the output so far, unless `wake_fd` turns readable first, then restores the terminal. */
void relay_give_back(struct relay *relay, int wake_fd);

void relay_resize(const struct relay *relay);

/* What to poll() for, and what to do about it. */
void relay_fill_waits(const struct relay *relay, struct pollfd waits[RELAY_WAITS]);
void relay_pump(struct relay *relay, const struct pollfd waits[RELAY_WAITS]);

/* Queues what the command has written so far. */
void relay_drain(struct relay *relay);

/* Whether a line of ours has to wait. */
bool relay_is_busy(const struct relay *relay);

/* Queues whole lines of ours behind that output, on a line of their own. */
void relay_interject(struct relay *relay, const char *lines);

/* The command sees its terminal hang up. */
void relay_hang_up(struct relay *relay);

void relay_close(struct relay *relay);
