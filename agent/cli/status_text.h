/* agent/cli/status_text.h: a host's status for people to read. */
#pragma once
#include <stdbool.h>
#include <stdio.h>

#include "protocol/status.pb-c.h"

/* Safe for a terminal. `is_whole` says that the list has every user's sandboxes. */
void status_text_print(FILE *out, const HostStatus *status, uint64_t now_ns, bool is_whole);
