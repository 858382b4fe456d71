/* agent/cli/signals.h: take the client's signals as data, to be passed on to the command. */
#pragma once
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct error;

struct signals {
    uint64_t ignored, blocked; /* as inherited; bit N-1 is signal N */
    int fd; /* readable when one is waiting; -1 while they take effect as usual */
    sigset_t usual_mask;
};

struct signal_note {
    int number;
    bool is_ignored;  /* SIGWINCH or SIGCONT, which we need though the command ignores it */
    bool whole_group; /* without Picket, the command's children would have got it too */
};

/* Notes what we inherited. From here on a failed write is an error and no signal. */
struct signals signals_record(void);

int signals_catch(struct signals *signals, struct error *err);
void signals_release(struct signals *signals);

/* False if none is waiting. */
bool signals_next(const struct signals *signals, struct signal_note *out);

/* What a signal does by default. */
bool signals_is_fatal(int number);
bool signals_is_stop(int number);

/* Stops this process, or its group, as a terminal's signal `number` would. Returns once continued;
 * or false at once if the kernel discards it because no shell is there to continue us. */
bool signals_stop_self(int number, bool whole_group);
