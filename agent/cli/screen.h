/* agent/cli/screen.h: follow a command's output far enough to know when a line may be put in. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

enum screen_state {
    SCREEN_TEXT,
    SCREEN_ESCAPE,
    SCREEN_CONTROL, /* ESC [ ... */
    SCREEN_STRING,  /* such as a window title */
};

enum { SCREEN_MAX_CONTROL = 64 };

/* Ready for use when zeroed. */
struct screen {
    enum screen_state state;
    char control[SCREEN_MAX_CONTROL];
    size_t control_length;
    bool is_alternate, is_cursor_hidden;
    bool is_mid_line;
};

/* A sequence may be split between calls. */
void screen_feed(struct screen *screen, const char *bytes, size_t size);

/* Whether a line of ours would spoil what is drawn. `local_modes` is the pty's c_lflag. A line
 * editor leaves canonical mode too, but keeps its signals, its screen and its cursor. */
bool screen_is_busy(const struct screen *screen, unsigned local_modes);
