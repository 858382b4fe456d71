/* agent/cli/screen.c: follow a command's output far enough to know when a line may be put in. */
#include "agent/cli/screen.h"

#include <stdlib.h>
#include <string.h>
#include <termios.h>

enum {
    ESCAPE = 0x1b,
    CANCEL = 0x18,
    DECIMAL = 10,
    MODE_CURSOR = 25,
    MODE_OLD_ALTERNATE = 47,
    MODE_ALTERNATE = 1047,
    MODE_SAVING_ALTERNATE = 1049,
};

/* `list` is numbers joined by semicolons. */
static void set_modes(struct screen *screen, char *list, bool on)
{
    do {
        const long mode = strtol(list, &list, DECIMAL);

        if (mode == MODE_CURSOR)
            screen->is_cursor_hidden = !on;
        if (mode == MODE_OLD_ALTERNATE || mode == MODE_ALTERNATE || mode == MODE_SAVING_ALTERNATE)
            screen->is_alternate = on;
    } while (*list++ == ';');
}

static enum screen_state after_control(struct screen *screen, unsigned char byte)
{
    if (byte < '@' || byte > '~') {
        if (screen->control_length < sizeof(screen->control) - 1)
            screen->control[screen->control_length++] = (char)byte;
        return SCREEN_CONTROL;
    }
    screen->control[screen->control_length] = '\0';
    if (screen->control[0] == '?' && (byte == 'h' || byte == 'l'))
        set_modes(screen, screen->control + 1, byte == 'h');
    return SCREEN_TEXT;
}

static enum screen_state after_escape(struct screen *screen, unsigned char byte)
{
    screen->control_length = 0;
    if (byte == 'c')
        *screen = (struct screen){ 0 };
    if (byte == '[')
        return SCREEN_CONTROL;
    if (byte < '0')
        return SCREEN_ESCAPE;
    return strchr("]PX^_", byte) ? SCREEN_STRING : SCREEN_TEXT;
}

static enum screen_state after(struct screen *screen, unsigned char byte)
{
    if (byte == ESCAPE)
        return SCREEN_ESCAPE;
    /* A newline ends a sequence that never would, which would hold our lines back for good. */
    if (byte == '\n')
        screen->is_mid_line = screen->is_mid_line && screen->is_alternate;
    if (byte == '\n' || byte == CANCEL)
        return SCREEN_TEXT;
    if (screen->state == SCREEN_ESCAPE)
        return after_escape(screen, byte);
    if (screen->state == SCREEN_CONTROL)
        return after_control(screen, byte);
    if (screen->state == SCREEN_STRING)
        return byte == '\a' ? SCREEN_TEXT : SCREEN_STRING;
    if (byte >= ' ' && !screen->is_alternate)
        screen->is_mid_line = true;
    return SCREEN_TEXT;
}

void screen_feed(struct screen *screen, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        screen->state = after(screen, (unsigned char)bytes[i]);
}

bool screen_is_busy(const struct screen *screen, unsigned local_modes)
{
    if (screen->state != SCREEN_TEXT)
        return true;
    return !(local_modes & ICANON) &&
           (!(local_modes & ISIG) || screen->is_alternate || screen->is_cursor_hidden);
}
