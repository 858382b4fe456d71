/* agent/daemon/journal.h: the supervisor's side of the audit log. */
#pragma once
#include "agent/daemon/daemon.h"
#include "audit/event.h"

/* Gives the event its place, its host and, unless it has one, its time; logs it; and returns its
 * line. A log that cannot be written stops nothing. */
char *journal_append(struct arena *arena, struct daemon *daemon, struct audit_event *event);
