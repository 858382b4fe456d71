/* tests/sanitized/report.h: how a report leaves a process that can reach no file or socket.
 *
 * It is written to a descriptor that cannot exist, and a tracepoint picks it up. */
#pragma once

enum { REPORT_FD = -0x5a417, REPORT_PIECE_BYTES = 1024, REPORT_NAME_BYTES = 16 };

struct report_piece {
    int pid;
    char name[REPORT_NAME_BYTES];
    char text[REPORT_PIECE_BYTES];
};
