/* agent/daemon/journal.c: the supervisor's side of the audit log. */
#include "agent/daemon/journal.h"

#include "base/clock.h"

char *journal_append(struct arena *arena, struct daemon *daemon, struct audit_event *event)
{
    event->seq = ++daemon->last_seq;
    event->time_ns = event->time_ns ?: clock_ns(CLOCK_REALTIME);
    event->host = daemon->host;
    return event_to_json(arena, event);
}
