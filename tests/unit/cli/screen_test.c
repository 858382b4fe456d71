/* tests/unit/cli/screen_test.c: when a line of ours may join a command's output. */
#include <termios.h>

#include "agent/cli/screen.h"
#include "tests/unit/cli/rows.h"

static struct row {
    const char *name, *output;
    unsigned modes;
    bool is_busy, is_mid_line;
} rows[] = {
    { "plain lines", "a\r\n", ICANON | ISIG, false, false },
    { "a line editor's prompt", "\033[?2004h$ ", ISIG, false, true },
    { "sequences are no text", "a\n\033[0m\033]0;title\a\033(B\r", ISIG, false, false },
    { "raw mode", "", 0, true, false },
    { "alternate screen", "\033[?1049hx", ISIG, true, false },
    { "alternate screen left", "\033[?1049hx\033[?1049l", ISIG, false, false },
    { "one of several modes", "\033[?1;47h", ISIG, true, false },
    { "hidden cursor", "\033[?25l", ISIG, true, false },
    { "a progress bar in canonical mode", "\033[?25l", ICANON | ISIG, false, false },
    { "not a private mode", "\033[25l", ISIG, false, false },
    { "reset", "\033[?25l\033c", ISIG, false, false },
    { "within a sequence", "\033[3", ICANON | ISIG, true, false },
    { "a title that never ends", "\033]0;x\n", ICANON | ISIG, false, false },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    struct screen screen = { 0 };

    for (const char *at = row->output; *at; at++)
        screen_feed(&screen, at, 1);
    assert_int_equal(screen_is_busy(&screen, row->modes), row->is_busy);
    assert_int_equal(screen.is_mid_line, row->is_mid_line);
}

int main(void)
{
    return ROWS_RUN(rows, check_row);
}
