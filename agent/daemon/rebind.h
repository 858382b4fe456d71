/* agent/daemon/rebind.h: keep running sandboxes under the host's configuration as it changes. */
#pragma once
#include "agent/daemon/daemon.h"
#include "audit/event.h"

/* Returns at once. Each sandbox that is behind is then compiled again, one at a time: under the
 * host policies in force and, if the hook covered it, under the entry that it now matches. */
void rebind_all(struct daemon *daemon);
void rebind_one(struct run *run);

void rebind_close(struct daemon *daemon);

/* The hashes of the host policies. */
struct event_words rebind_hashes(struct arena *arena, const HostConfig *config);

/* Says which those were when the regime was compiled, whatever the compiler said. */
void rebind_stamp(Regime *regime, const struct event_words *hashes);

bool rebind_is_current(const struct daemon *daemon, const Regime *regime);
