/* audit/recent.h: the file in which a sandbox can read its own latest denials. */
#pragma once
#include <stddef.h>

enum { RECENT_MAX_BYTES = 256 * 1024 };

/* Appends a line to a file that is open for reading and appending. When the file is full, its older
 * half goes. A failure loses the line, which is only a copy. */
void recent_append(int fd, const char *line);
